# shellcheck shell=sh
# Outlives the host. Until the end of its input it only takes notes: "+ KEY TEXT" sets one, and "- KEY" drops it.
# If any is left then, it becomes sweep.ts, which acts on them. A shell waits in a fraction of the memory that Node takes.
trap '' HUP INT QUIT TERM
while read -r verb key text; do
  case $verb in
    +) export "NOTE_$key=$text" ;;
    -) unset "NOTE_$key" ;;
  esac
done
case $(unset GUARDIAN SWEEP; export -p) in
  *NOTE_*) exec "$RUNTIME" "$EVALUATE" 'Function("require", process.env.SWEEP)(process.getBuiltinModule)' "$0" ;;
esac
