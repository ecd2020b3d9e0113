# Asks the host about jobs, and runs the reply. `__turnscope_folder` is the turn's.
#
# The reply is a file, and a byte on the channel only says to look for it. So subshells can ask at the same time.
__turnscope_ask() {
  \builtin local __turnscope_reply __turnscope_request
  [[ -S /dev/fd/187 ]] || \builtin return 1
  __turnscope_asked=$((${__turnscope_asked-0} + 1))
  __turnscope_reply=$__turnscope_folder/${BASHPID:-$RANDOM}.$__turnscope_asked
  \builtin printf -v __turnscope_request '%s\1' "${__turnscope_reply##*/}" "$BASH_SUBSHELL" "${!-}" "$(\builtin jobs -l)" "$@"
  \builtin printf '%s\0' "$__turnscope_request" >&187
  until [[ -s $__turnscope_reply ]]; do
    \builtin read -r -n 1 -t 1 -u 187 __turnscope_request && \builtin continue
    # A shell that is leaving does not wait for a busy host. An empty request finds out whether the host has gone.
    [[ $1 != leaving ]] && \builtin printf '\0' >&187 || \builtin return 1
  done
  \builtin eval "$(<"$__turnscope_reply")"
}
