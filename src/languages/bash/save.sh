# Prints the shell's state as NUL-separated sections. Our EXIT hook appends it to the turn's report.
{
\unset -f builtin
\builtin set +eux
\builtin trap - DEBUG ERR RETURN
\builtin trap '' INT TERM XFSZ
\builtin printf '\0start\0'

# When the shell ends inside a function, locals hide the globals. So mark each global with the trace
# attribute, which means nothing on a variable, and unset whatever is seen without it. From a deeper
# function, `unset` uncovers the variable beneath.
if [[ ${FUNCNAME-} ]] && \builtin declare -g __turnscope_name; then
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
  __turnscope_uncover declare -gt
  for ((__turnscope_depth = 0; __turnscope_depth <= 2 * ${#FUNCNAME[@]}; __turnscope_depth++)); do
    __turnscope_uncover unset -v || \builtin break
  done
  \builtin printf marked
fi
\builtin unset -f trap __turnscope_uncover
\builtin printf '\0'

if [[ . -ef ${PWD-} ]]; then \builtin pwd; else \builtin pwd -P || \builtin printf '%s\n' "${PWD-}"; fi
\builtin printf '\0'
\builtin umask
\builtin printf '\0'
# DIRSTACK is brought up to date only when it is read.
\builtin : "${DIRSTACK-}"
if ((BASH_VERSINFO[0] > 3)); then \builtin declare -p; else IFS=$' \t\n' \builtin eval '\builtin declare -p $(\builtin compgen -v)'; fi
\builtin printf '\0'
[[ ! -o posix ]] || \builtin set +o posix
\builtin shopt -s
\builtin printf '\0'
\builtin declare -f
\builtin printf '\0'
\builtin alias -p
\builtin printf '\0end\0'
}
