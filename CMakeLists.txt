cmake_minimum_required(VERSION 3.18)
project(pinball LANGUAGES NONE)

# Elsewhere the package installs without its C parts, and says so when they are needed.
if(NOT CMAKE_SYSTEM_NAME STREQUAL "Linux" OR NOT CMAKE_SYSTEM_PROCESSOR STREQUAL "x86_64")
  return()
endif()

enable_language(C ASM)
option(PINBALL_WERROR "Treat compiler warnings as errors" OFF)
set(CMAKE_C_STANDARD 11)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
set(CMAKE_C_FLAGS_RELEASE "-O2")
include_directories(tracer)
add_compile_definitions(_GNU_SOURCE)
add_compile_options(-Wall -Wextra $<$<BOOL:${PINBALL_WERROR}>:-Werror>)

# Code that lives in the program's process may touch neither its vector registers nor its TLS.
set(freestanding -ffreestanding -fPIE -fvisibility=hidden -mgeneral-regs-only -fno-stack-protector
    -fcf-protection=none -fno-asynchronous-unwind-tables -fdata-sections -U_FORTIFY_SOURCE)
set(linker_script ${CMAKE_CURRENT_SOURCE_DIR}/tracer/runtime/image.ld)
include(CheckLinkerFlag)
check_linker_flag(C LINKER:--no-warn-rwx-segments linker_warns_of_rwx)

# The translator and the loops of the models call small functions of other files.
include(CheckIPOSupported)
check_ipo_supported(RESULT can_optimise_across_files LANGUAGES C)

add_library(cache OBJECT
  tracer/x86/decode.c tracer/x86/emit.c tracer/x86/operands.c tracer/x86/traits.c
  tracer/x86/xstate.c tracer/runtime/aim.c
  tracer/runtime/cache.c tracer/runtime/check.c tracer/runtime/clock.c tracer/runtime/code_map.c
  tracer/runtime/copy.c tracer/runtime/emulate.c tracer/runtime/flow.c tracer/runtime/guide.c
  tracer/runtime/instrument.c tracer/runtime/notes.c tracer/runtime/plan.c
  tracer/runtime/store.c tracer/runtime/support.c tracer/runtime/switch.S
  tracer/runtime/translate.c tracer/runtime/triggers.c)
target_compile_options(cache PUBLIC ${freestanding})
# The compiler adds calls of memcpy and memset after the linker has chosen what to keep.
set_source_files_properties(tracer/runtime/support.c PROPERTIES COMPILE_OPTIONS -fno-lto)

function(add_image name entry)
  add_executable(${name} ${ARGN})
  target_compile_options(${name} PRIVATE ${freestanding})
  target_link_options(${name} PRIVATE ${freestanding} -nostdlib -static-pie -T${linker_script}
    LINKER:-e,${entry},--build-id=none
    $<$<BOOL:${linker_warns_of_rwx}>:LINKER:--no-warn-rwx-segments>)
  set_target_properties(${name} PROPERTIES LINK_DEPENDS ${linker_script})
endfunction()

add_image(pinball-runtime resume
  tracer/runtime/record_entry.S tracer/runtime/record.c tracer/runtime/cpuid.c
  tracer/runtime/gates.c)
target_link_libraries(pinball-runtime PRIVATE cache)

file(GLOB sandbox_sources CONFIGURE_DEPENDS tracer/sandbox/*.c tracer/sandbox/*.S)
add_image(pinball-sandbox _start ${sandbox_sources} tracer/runtime/crc32.c)
target_link_libraries(pinball-sandbox PRIVATE cache)
set_target_properties(cache pinball-runtime pinball-sandbox PROPERTIES
  INTERPROCEDURAL_OPTIMIZATION ${can_optimise_across_files})

# `pinball elfie` copies it into each executable that it makes.
add_image(pinball-elfie _start
  tracer/elfie/driver.c tracer/elfie/entry.S tracer/elfie/faults.c tracer/elfie/marks.S)
target_link_options(pinball-elfie PRIVATE LINKER:--export-dynamic)

file(GLOB_RECURSE recorder_sources CONFIGURE_DEPENDS tracer/recorder/*.c)
add_executable(pinball-recorder ${recorder_sources} tracer/x86/xstate.c tracer/runtime/crc32.c)

# The engine loads it with ctypes.
file(GLOB_RECURSE model_sources CONFIGURE_DEPENDS tracer/models/*.c)
add_library(pinball-models MODULE ${model_sources}
  tracer/x86/decode.c tracer/x86/operands.c tracer/x86/traits.c tracer/x86/xstate.c)
set_target_properties(pinball-models PROPERTIES PREFIX "" C_VISIBILITY_PRESET hidden)
# Counts come from the sandbox, which can make their sums overflow.
target_compile_options(pinball-models PRIVATE -fwrapv)

set_target_properties(pinball-models PROPERTIES
  INTERPROCEDURAL_OPTIMIZATION ${can_optimise_across_files})

# The CUDA driver loads it into a program that `pinball wcet --cuda` runs.
add_library(pinball-cupti MODULE tracer/cupti/inject.c)
set_target_properties(pinball-cupti PROPERTIES PREFIX "" C_VISIBILITY_PRESET hidden)
target_link_libraries(pinball-cupti PRIVATE ${CMAKE_DL_LIBS} pthread)

# A Pin tool's process: the library under pin.H and its Python twin, and what starts a C++ tool.
file(GLOB pintool_sources CONFIGURE_DEPENDS tracer/pintool/*.c)
add_library(pinball-pin SHARED ${pintool_sources}
  tracer/models/accesses.c tracer/models/base.c tracer/models/code.c tracer/models/forms.c
  tracer/models/shapes.c tracer/x86/decode.c tracer/x86/emit.c tracer/x86/operands.c
  tracer/x86/traits.c tracer/x86/xstate.c)
target_include_directories(pinball-pin PUBLIC pintools_compat/include)
target_link_options(pinball-pin PRIVATE -pthread LINKER:-Bsymbolic)
set_target_properties(pinball-pin PROPERTIES PREFIX "" C_VISIBILITY_PRESET hidden
  INTERPROCEDURAL_OPTIMIZATION ${can_optimise_across_files})
add_executable(pinball-pintool tracer/pintool/launcher/main.c)
target_link_libraries(pinball-pintool PRIVATE pinball-pin ${CMAKE_DL_LIBS})
target_compile_options(pinball-pintool PRIVATE -fPIE)
target_link_options(pinball-pintool PRIVATE -pie)
set_target_properties(pinball-pintool PROPERTIES BUILD_WITH_INSTALL_RPATH ON INSTALL_RPATH $ORIGIN)

install(TARGETS pinball-recorder pinball-runtime pinball-sandbox pinball-elfie pinball-models
  pinball-cupti pinball-pin pinball-pintool DESTINATION replay/_native)
