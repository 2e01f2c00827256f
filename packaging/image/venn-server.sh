#!/bin/sh
# The image's venn-server and redis-server. Root's rights are given up here, and not in the entry
# point, so that this also happens under `sh -c`.
server=/usr/local/libexec/venn-server
as_redis='setpriv --reuid redis --regid redis --clear-groups'

# Without the capabilities to change user, root stays root.
if [ "$(id -u)" != 0 ] || ! $as_redis true 2>/dev/null; then
  exec $server "$@"
fi

# This may fail, as on a read-only mount. The server then says whether it can work.
find /data -xdev ! -user redis -exec chown --no-dereference redis:redis {} +
exec $as_redis $server "$@"
