# Prints the shell's state as NUL-separated sections. Our EXIT hook appends it to the turn's report.
# Its arguments are the turn's folder, the report's path, and the script's own `$#`.
{
__turnscope_ending=$? __turnscope_command=${BASH_COMMAND+${BASH_COMMAND::1000}} __turnscope_piped=${PIPESTATUS[1]-}
\unset -f builtin
__turnscope_options=$SHELLOPTS
\builtin set +eux
# The last command may have megabytes of here-document. Once it has been read, some versions list it among the variables.
\builtin unset -v BASH_COMMAND
\builtin enable trap
\builtin trap - DEBUG ERR RETURN
# A child that is signalled just after its fork still has our hook, and must not write into our report.
# bash 3.2 has no BASHPID, and must ask a program.
# And until the script has begun, the state is only partly loaded.
[[ ${__turnscope_saver:-${BASHPID:-$(\exec /bin/sh -c "echo \$PPID")}}${__turnscope_finale+-} == "$$" ]] || \builtin return 0
\builtin trap '' INT TERM XFSZ PIPE
\builtin printf '\0start\0'

[[ -z ${FUNCNAME-} ]] || \builtin . "${BASH_SOURCE%/*}/uncover.sh"
\builtin unset -f trap ${__turnscope_wrappers[@]+"${__turnscope_wrappers[@]}"}
\builtin printf '\0'

if [[ . -ef ${PWD-} ]]; then \builtin pwd; else \builtin pwd -P || \builtin printf '%s\n' "${PWD-}"; fi
\builtin printf '\0'
\builtin umask
\builtin printf '\0'
# DIRSTACK is brought up to date only when it is read.
\builtin : "${DIRSTACK-}"
if ((BASH_VERSINFO[0] > 3)); then \builtin declare -p; else \builtin eval "\\builtin declare -p $(\builtin compgen -v -S " \\")"$'\n'; fi
\builtin printf '\0'
# `shopt` makes a write for each option. BASHOPTS has them all, except after a change of mode.
# Nor does it follow what GLOBIGNORE does to dotglob.
if [[ -o posix || ${GLOBIGNORE+set} || ${BASHOPTS-} == *dotglob* || ${BASH_VERSINFO[0]} -lt 5 ]]; then
  [[ ! -o posix ]] || \builtin set +o posix
  \builtin shopt -s
  \builtin printf '\0'
else \builtin printf '%s\0' "$BASHOPTS"; fi
# The heading marks where the list starts, for the comparison below.
\builtin printf '%s\0functions\n' "$__turnscope_options"
\builtin declare -F
\builtin printf '\0'
# Many long functions take milliseconds to print, so first see whether any has changed. functions.ts says how.
if [[ -e $1/fingerprint ]] && \builtin . "$1/fingerprint" && __turnscope_name=$(<"$2") &&
  [[ ${__turnscope_name: -${#__turnscope_expected}} == "$__turnscope_expected" ]]; then
  \builtin printf '\0unchanged'
else
  \builtin printf '\0'
  \builtin declare -f
fi
\builtin printf '\0'
\builtin alias -p
\builtin printf '\0'
# The host must get hold of the jobs while they are still our children.
[[ -z ${!-} || ${__turnscope_early-} ]] || { \builtin . "${BASH_SOURCE%/*}/ask.sh"; __turnscope_folder=$1 __turnscope_ask leaving; }
\builtin printf '\0end\0'
((BASH_VERSINFO[0] * 100 + BASH_VERSINFO[1] < 502 && __turnscope_ending == 0)) || \builtin return 0

# With an EXIT trap set, older versions exit with 0 after some failures, so the rest finds those and gives their status.
# A trap of the script's own may have run since the last command, and then nothing can be told from that command.
[[ ! ${__turnscope_trapped-} ]] || \builtin return 0

# Before 5.2: a failed `exec`. One that names a program, and after which this trap runs, has failed, unless a child ran it,
# in the background or in a pipeline.
__turnscope_name='^([A-Za-z_0-9]+=[^ ]* )*(\\?builtin |command )?exec( -[-cl]+| -a [^ ]+)* '
__turnscope_program='[^-<>&{$`"0-9]|"[^@"]*"'
(($3 == 0)) || __turnscope_program+='|"?[$]@'
__turnscope_name+="($__turnscope_program)"
if [[ -z ${!-}$__turnscope_piped ]] && [[ $__turnscope_command =~ $__turnscope_name ]]; then
  \builtin shopt -q execfail || \builtin exit 127
fi

# bash 3.2: an error such as an unset variable, under `set -e`. The script has then neither called `exit`, which a variable
# could hide, nor been read to its end, so there is more on descriptor 255. bash reads 8 KiB ahead, which is why the prelude
# gives the script a blank last line that is longer than that.
[[ ${BASH_VERSINFO[0]} -lt 4 && $__turnscope_options == *errexit* && -f /dev/fd/255 ]] || \builtin return 0
[[ $__turnscope_command == *exit* || $__turnscope_command == [\"\$]* ]] || ! \builtin read -r -u 255 || \builtin exit 1
}
