# Install rules, in three components: `shared`, and either `programs` or `portable`.

include(GNUInstallDirs)

install(TARGETS tessera tessera-worker COMPONENT programs)

add_executable(portable_start portable/start.cc ../common/system/executable_paths.cc)
# Sanitizers do not support static linking.
target_compile_options(portable_start PRIVATE -fno-sanitize=all)
target_link_options(portable_start PRIVATE -static -fno-sanitize=all LINKER:--gc-sections)
set_target_properties(portable_start PROPERTIES
  RUNTIME_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})
set(portable_component COMPONENT portable EXCLUDE_FROM_ALL)
install(TARGETS tessera tessera-worker DESTINATION lib/tessera ${portable_component})
foreach(name IN ITEMS tessera tessera-worker)
  install(PROGRAMS $<TARGET_FILE:portable_start> DESTINATION bin RENAME ${name}
    ${portable_component})
endforeach()

set(man_directory ${CMAKE_CURRENT_BINARY_DIR}/man1)
add_custom_command(OUTPUT ${man_directory}/tessera.1.gz
  COMMAND ${CMAKE_COMMAND} -E rm -rf ${man_directory}
  COMMAND ${CMAKE_COMMAND} -E make_directory ${man_directory}
  COMMAND ${CMAKE_COMMAND} -E chdir ${man_directory} $<TARGET_FILE:tessera-worker> --write-manual
  COMMAND ${CMAKE_COMMAND} -E chdir ${man_directory} $<TARGET_FILE:tessera> --write-manual
  COMMAND gzip --best --no-name --recursive ${man_directory}
  DEPENDS tessera tessera-worker
  COMMENT "Writing the manual pages")
add_custom_target(manual ALL DEPENDS ${man_directory}/tessera.1.gz)

set(CMAKE_INSTALL_DEFAULT_COMPONENT_NAME shared)
set(data_directory ${CMAKE_INSTALL_DATADIR})
install(DIRECTORY ${man_directory} TYPE MAN)
install(DIRECTORY ../scenes DESTINATION ${data_directory}/tessera)
install(FILES Containerfile DESTINATION ${data_directory}/tessera)
install(PROGRAMS render.sbatch DESTINATION ${data_directory}/tessera)
install(DIRECTORY ../docs DESTINATION ${data_directory}/doc/tessera)
install(FILES ../README.md ../CHANGELOG.md DESTINATION ${data_directory}/doc/tessera)
install(FILES completion/tessera.zsh DESTINATION ${data_directory}/zsh/vendor-completions
  RENAME _tessera)
foreach(name IN ITEMS tessera tessera-worker)
  install(FILES completion/tessera.bash DESTINATION ${data_directory}/bash-completion/completions
    RENAME ${name})
endforeach()

# The remaining steps depend on the prefix, which `cmake --install` and CPack set at install time.
configure_file(install.cmake.in install.cmake @ONLY)
install(CODE "include(\"${CMAKE_CURRENT_BINARY_DIR}/install.cmake\")" ALL_COMPONENTS)
install(CODE "finish_installed_programs()" COMPONENT programs)
install(CODE "finish_portable_programs(\"$<TARGET_FILE:tessera>\")" ${portable_component})

set(CPACK_GENERATOR DEB TGZ)
set(CPACK_PACKAGE_NAME tessera)
set(CPACK_PACKAGE_DESCRIPTION_SUMMARY "ray tracer and render farm for GML scenes")
set(CPACK_PACKAGE_DESCRIPTION
  "Tessera renders GML, the scene language of the ICFP 2000 programming contest,
on one host or on a cluster, to EXR, PNG or PPM. The output is byte-identical
in every mode. It can launch its workers over ssh or through Slurm.")
set(CPACK_PACKAGE_CONTACT "The Tessera project" CACHE STRING "The .deb's maintainer")
set(CPACK_PACKAGE_DIRECTORY ${PROJECT_BINARY_DIR}/packages)
set(CPACK_PACKAGE_FILE_NAME tessera-${PROJECT_VERSION}-linux-${CMAKE_SYSTEM_PROCESSOR})
set(CPACK_PROJECT_CONFIG_FILE ${CMAKE_CURRENT_SOURCE_DIR}/packages.cmake)
set(CPACK_STRIP_FILES ON)
set(CPACK_VERBATIM_VARIABLES ON)

set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_SECTION graphics)
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
set(CPACK_DEBIAN_PACKAGE_RECOMMENDS openssh-client)
set(CPACK_DEBIAN_PACKAGE_SUGGESTS "ffmpeg, slurm-client")
set(CPACK_DEBIAN_PACKAGE_CONTROL_EXTRA
  ${CMAKE_CURRENT_SOURCE_DIR}/debian/postinst ${CMAKE_CURRENT_SOURCE_DIR}/debian/prerm)
set(CPACK_DEBIAN_PACKAGE_CONTROL_STRICT_PERMISSION ON)
include(CPack)
