# The system's libraries. Most scenes render in a few milliseconds, so what the loader does before
# main() counts: see "Start-up" in docs/performance.md.

find_package(PkgConfig REQUIRED)
find_package(Threads REQUIRED)
find_package(CLI11 REQUIRED)
find_package(nlohmann_json REQUIRED)
find_package(OpenSSL REQUIRED)
find_package(spdlog REQUIRED)
find_package(TBB REQUIRED)
find_path(HIGHWAY_INCLUDE_DIR hwy/highway.h REQUIRED)
pkg_check_modules(OPENEXR REQUIRED OpenEXR)
find_library(OPENEXR_CORE OpenEXRCore REQUIRED)
find_library(CSV_ARCHIVE libcsv.a REQUIRED)
find_library(DRACO_ARCHIVE libdraco.a REQUIRED)
find_path(TINYOBJLOADER_INCLUDE_DIR tiny_obj_loader.h REQUIRED)
find_program(PROTOC protoc REQUIRED)
find_program(GRPC_CPP_PLUGIN grpc_cpp_plugin REQUIRED)

# One group, so that the order among the archives does not matter. The linker takes from them only
# what a program uses.
pkg_check_modules(ARCHIVES REQUIRED grpc++ protobuf libdeflate libevent_extra libevent_pthreads
  libjpeg libpng libzstd sqlite3)
set(archives ${ARCHIVES_STATIC_LIBRARIES})
list(FILTER archives INCLUDE REGEX "^[a-z]")
list(REMOVE_ITEM archives ssl crypto atomic dl m pthread rt)
list(REMOVE_DUPLICATES archives)
list(TRANSFORM archives REPLACE "(.+)" "-l:lib\\1.a")
list(JOIN archives "," archives)

add_library(tessera_archives INTERFACE)
target_link_libraries(tessera_archives INTERFACE
  "-Wl,--start-group,${archives},--end-group" OpenSSL::SSL OpenSSL::Crypto Threads::Threads)
target_link_options(tessera_archives INTERFACE
  LINKER:--gc-sections,--as-needed,-z,pack-relative-relocs)
