# What `cmake --install` installs, and the Debian package, which adds the service.
include(GNUInstallDirs)
set(PACKAGING ${CMAKE_CURRENT_LIST_DIR})

install(TARGETS venn-server COMPONENT server)
install(FILES ${PACKAGING}/venn-server.1 DESTINATION ${CMAKE_INSTALL_MANDIR}/man1 COMPONENT manual)
install(FILES README.md LICENSE ${PACKAGING}/venn.conf TYPE DOC COMPONENT manual)
install(DIRECTORY docs TYPE DOC COMPONENT manual)

install(FILES ${PACKAGING}/venn.conf DESTINATION /etc/venn COMPONENT service EXCLUDE_FROM_ALL
  PERMISSIONS OWNER_READ OWNER_WRITE GROUP_READ)
install(FILES ${PACKAGING}/debian/venn.service DESTINATION /lib/systemd/system
  COMPONENT service EXCLUDE_FROM_ALL)

set(CPACK_GENERATOR DEB)
set(CPACK_COMPONENTS_ALL server manual service)
set(CPACK_COMPONENTS_GROUPING ALL_COMPONENTS_IN_ONE)
set(CPACK_DEB_COMPONENT_INSTALL ON)
set(CPACK_STRIP_FILES ON)
set(CPACK_PACKAGE_CONTACT "The Venn project")
set(CPACK_PACKAGE_DESCRIPTION_SUMMARY "in-memory server for sets and sorted sets")
set(CPACK_PACKAGE_DESCRIPTION "Venn speaks the protocol of Redis, and opens its data files and redis.conf.")
set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_SECTION database)
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
set(CPACK_DEBIAN_PACKAGE_DEPENDS "adduser, init-system-helpers")
set(CPACK_DEBIAN_PACKAGE_RECOMMENDS redis-tools)
set(CPACK_DEBIAN_PACKAGE_CONTROL_STRICT_PERMISSION ON)
set(CPACK_DEBIAN_PACKAGE_CONTROL_EXTRA
  ${PACKAGING}/debian/conffiles ${PACKAGING}/debian/postinst ${PACKAGING}/debian/prerm)
include(CPack)
