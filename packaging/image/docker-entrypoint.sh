#!/bin/sh
# A command that starts with a flag or a configuration file is meant for the server.
case ${1-} in
  '' | -* | *.conf) set -- venn-server "$@" ;;
esac
exec "$@"
