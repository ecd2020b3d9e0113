# shellcheck shell=sh
# A sandbox's first process. Nothing inside can kill it, and it reaps the orphans whenever it waits for a program.
# The sandbox ends when it does. Its argument is how many seconds its processes may outlast the host.
printf 'ready\0' >&3
exec >/dev/null 2>&1

# The host says "keep" for a process that is disowned. A higher status than 1 means that something killed grep.
until grep -q keep <&3; do
  [ $? -gt 1 ] || { left=$1; break; }
done

while set -- /proc/[0-9]*; [ $# -gt 1 ] && [ "${left-1}" -gt 0 ]; do
  sleep 1
  [ -z "${left-}" ] || left=$((left - 1))
done
