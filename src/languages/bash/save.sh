# Prints the shell's state as NUL-separated sections. Our EXIT hook appends it to the turn's report.
{
\unset -f builtin
\builtin set +eux
\builtin enable trap
\builtin trap - DEBUG ERR RETURN
# A child that is signalled just after its fork still has our hook, and must not write into our report.
((${__turnscope_saver:-${BASHPID:-$$}} == $$)) || \builtin return 0
\builtin trap '' INT TERM XFSZ
\builtin printf '\0start\0'

[[ -z ${FUNCNAME-} ]] || \builtin . "${BASH_SOURCE%/*}/uncover.sh"
\builtin unset -f trap
\builtin printf '\0'

if [[ . -ef ${PWD-} ]]; then \builtin pwd; else \builtin pwd -P || \builtin printf '%s\n' "${PWD-}"; fi
\builtin printf '\0'
\builtin umask
\builtin printf '\0'
# DIRSTACK is brought up to date only when it is read.
\builtin : "${DIRSTACK-}"
if ((BASH_VERSINFO[0] > 3)); then \builtin declare -p; else IFS=$' \t\n' \builtin eval '\builtin declare -p $(\builtin compgen -v)'; fi
\builtin printf '\0'
# `shopt` makes a write for each option. BASHOPTS has them all, except after a change of mode.
if [[ -o posix || ${BASH_VERSINFO[0]} -lt 5 ]]; then
  [[ ! -o posix ]] || \builtin set +o posix
  \builtin shopt -s
  \builtin printf '\0'
else \builtin printf '%s\0' "$BASHOPTS"; fi
\builtin declare -f
\builtin printf '\0'
\builtin alias -p
\builtin printf '\0end\0'
}
