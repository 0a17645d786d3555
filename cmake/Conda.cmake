# conda's GCC knows its own sysroot and its environment's headers. clang-tidy and editors, which
# read compile_commands.json, know them only if the command spells them out.
cmake_path(GET CMAKE_C_COMPILER PARENT_PATH compiler_bin)
cmake_path(GET compiler_bin PARENT_PATH compiler_prefix)
if(CMAKE_C_COMPILER_ID STREQUAL "GNU" AND EXISTS ${compiler_prefix}/conda-meta)
  execute_process(COMMAND ${CMAKE_C_COMPILER} -print-sysroot
    OUTPUT_VARIABLE compiler_sysroot OUTPUT_STRIP_TRAILING_WHITESPACE COMMAND_ERROR_IS_FATAL ANY)
  add_compile_options(--sysroot=${compiler_sysroot} -isystem${compiler_prefix}/include)
endif()
