# Outlives the host, and stops what it leaves behind. Until end of input it only takes notes:
#   + PID    PID leads a session or group of ours
#   - PID    it no longer does
#   ! MARK   the tree with this mark is disowned
# ENGINE starts each of our marks, SCRATCH each of our temporary folders, and TABLE is proc or ps.
trap '' HUP INT QUIT TERM
disowned=
while read -r verb id; do
  case $verb in
    +) eval "session_$id=" ;;
    -) unset "session_$id" ;;
    !) disowned="$disowned $id" ;;
  esac
done
sessions=$(set | sed -n 's/^session_\([0-9]*\)=.*/\1/p' | tr '\n' ' ')
pattern="$ENGINE[0-9]\{9\}"

# Prints "process PID STATE PARENT GROUP SESSION" and "mark PID MARK" lines.
list() {
  if [ "$TABLE" = proc ]; then
    cat /proc/[0-9]*/stat | sed -n 's/^\([0-9]*\) (.*) /process \1 /p'
    grep -aoH -e ":$pattern:" -e "file locks  *$pattern" /proc/[0-9]*/environ /proc/[0-9]*/limits |
      sed -n "s|^/proc/\([0-9]*\)/.*\($pattern\).*|mark \1 \2|p"
  else
    ps ax -o pid=,stat=,ppid=,pgid= | sed 's/^/process /'
    ps axeww -o pid=,command= | sed -n "s/^ *\([0-9]*\) .*:\($pattern\):.*/mark \1 \2/p"
  fi
}

# Narrows $pids to those that still live, and adds whatever else is ours.
survey() {
  pids=$(list | awk -v sessions="$sessions" -v known="$pids" -v disowned="$disowned " '
    BEGIN {
      count = split(sessions, ids); for (i = 1; i <= count; i++) session[ids[i]]
      count = split(known, ids); for (i = 1; i <= count; i++) ours[ids[i]]
    }
    $1 == "process" && $3 !~ /^Z/ { parent[$2] = $4; if (($5 in session) || ($6 in session)) ours[$2] }
    $1 == "mark" && !index(disowned, " " $3 " ") { ours[$2] }
    END {
      do {
        grew = 0
        for (pid in parent) if (!(pid in ours) && (parent[pid] in ours)) { ours[pid]; grew = 1 }
      } while (grew)
      for (pid in parent) if ((pid in ours) && pid + 0 > 1) printf "%s ", pid
    }')
  [ -n "$pids" ]
}

pids=
if survey; then
  kill -s TERM $pids
  kill -s CONT $pids
  sleep "$GRACE" &
  grace=$!
  while kill -0 "$grace" && survey; do sleep 0.05; done
  kill -0 "$grace" && kill -s KILL "$grace"
  tries=0
  while [ $((tries += 1)) -le 20 ] && survey; do
    kill -s KILL $pids
    sleep 0.02
  done
fi
rm -rf -- "$SCRATCH"*
