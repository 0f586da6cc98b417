# Installs the library, its headers and the CMake package.

include(GNUInstallDirs)
include(CMakePackageConfigHelpers)

set(package_folder "${CMAKE_INSTALL_LIBDIR}/cmake/${TW_NAME}")
install(TARGETS ${TW_NAME} EXPORT ${TW_NAME}Targets INCLUDES DESTINATION "${CMAKE_INSTALL_INCLUDEDIR}")
install(FILES "${TW_ROOT}/include/${TW_NAME}.h" "${TW_ROOT}/include/${TW_NAME}.hpp"
  "${TW_ROOT}/include/${TW_NAME}_types.hpp" TYPE INCLUDE)

# Each library keeps its own copy of the templates, so that two can share a prefix.
set(templates "${CMAKE_INSTALL_INCLUDEDIR}/${TW_NAME}_tilewright")
install(TARGETS ${TW_NAME}_tilewright EXPORT ${TW_NAME}Targets
  INCLUDES DESTINATION "${templates}" "${CMAKE_INSTALL_INCLUDEDIR}")
install(DIRECTORY "${TW_ROOT}/include/tilewright" DESTINATION "${templates}" FILES_MATCHING PATTERN "*.hpp")
install(FILES "${TW_ROOT}/src/library_names.hpp" DESTINATION "${templates}")

install(EXPORT ${TW_NAME}Targets NAMESPACE ${TW_NAME}:: DESTINATION "${package_folder}")

configure_package_config_file("${TW_ROOT}/cmake/Config.cmake.in" "${TW_NAME}Config.cmake"
  INSTALL_DESTINATION "${package_folder}")
write_basic_package_version_file("${TW_NAME}ConfigVersion.cmake" COMPATIBILITY AnyNewerVersion)
install(FILES "${PROJECT_BINARY_DIR}/${TW_NAME}Config.cmake" "${PROJECT_BINARY_DIR}/${TW_NAME}ConfigVersion.cmake"
  DESTINATION "${package_folder}")
