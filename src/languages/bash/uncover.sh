# When the shell ends inside a function, locals hide the globals. So mark each global with the trace
# attribute, which means nothing on a variable, and unset whatever is seen without it. From a deeper
# function, `unset` uncovers the variable beneath.
if \builtin declare -g __turnscope_name; then
  __turnscope_uncover() {
    \builtin local __turnscope_line __turnscope_found=1
    while \builtin read -r __turnscope_line; do
      [[ $__turnscope_line =~ ^declare\ -([-a-zA-Z]+)\ ([a-zA-Z_][a-zA-Z_0-9]*) ]] || \builtin continue
      __turnscope_name=${BASH_REMATCH[2]}
      case ${BASH_REMATCH[1]}:$__turnscope_name in
        *t*:* | *:__turnscope* | *:BASH* | *:_ | *:PIPESTATUS) ;;
        *n*:*) \builtin unset -n "$__turnscope_name" && __turnscope_found=0 ;;
        *) \builtin "$@" "$__turnscope_name" && __turnscope_found=0 ;;
      esac
    done <<<"$(\builtin declare -p)"
    \builtin return "$__turnscope_found"
  }
  __turnscope_nesting=${FUNCNEST-}
  [[ -z $__turnscope_nesting ]] || \builtin printf -v FUNCNEST 0
  __turnscope_uncover declare -gt
  for ((__turnscope_depth = 0; __turnscope_depth <= 2 * ${#FUNCNAME[@]}; __turnscope_depth++)); do
    __turnscope_uncover unset -v || \builtin break
  done
  [[ -z $__turnscope_nesting ]] || \builtin printf -v FUNCNEST %s "$__turnscope_nesting"
  \builtin unset -f __turnscope_uncover
  \builtin printf marked
fi
