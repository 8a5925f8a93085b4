cmake_minimum_required(VERSION 3.20)
project(brighten C)

find_package(OpenCL REQUIRED)
add_library(brighten src/brighten.c)
target_include_directories(brighten PUBLIC src)
target_compile_definitions(brighten PUBLIC CL_TARGET_OPENCL_VERSION=120)
target_link_libraries(brighten PUBLIC OpenCL::OpenCL)

# ANCHOR: ctest
enable_testing()
find_program(CARGO cargo REQUIRED)
add_test(
    NAME kernels
    COMMAND "${CARGO}" test
    WORKING_DIRECTORY "${PROJECT_SOURCE_DIR}"
)
# ANCHOR_END: ctest
