# shellcheck disable=SC2317
{ __turnscope_underscore=$_; __turnscope_parse() { \builtin eval $'\\builtin set -n\n'"$__turnscope_source"; }; __turnscope_define() { \builtin eval "${0:(LINENO = 0):0}$1"; }
# bash reads this file, through BASH_ENV, before it opens the script. It waits three times for a line of
# flags on the control channel: to load the shell's state, to parse the source, and to run it.
#
# bash's messages name the file that the code came from. So this file and the script are each opened as `bash`, from a
# folder of their own, and what evaluates the user's code is on line 1. The braces make bash parse all of this before a
# restored alias could change it, and `\builtin` gets past restored functions.

__turnscope_files=$TURNSCOPE_FILES
__turnscope_control=$TURNSCOPE_CONTROL
\builtin unset -v BASH_ENV TURNSCOPE_FILES TURNSCOPE_CONTROL
# When memory runs out, the kernel is to kill a command before the host.
\builtin echo 1000 2>/dev/null >/proc/self/oom_score_adj

# No `IFS=` before `read`: after such an assignment bash rebuilds its environment, in a time that grows with the square of its size.
__turnscope_wait() {
  until \builtin read -r -u "$__turnscope_control" __turnscope_flags; do
    # A status above 128 is a restored TMOUT running out. Anything else means that the host has gone.
    (($? > 128)) || \builtin exit 1
  done
}

__turnscope_contained() {
  \builtin local -
  __turnscope_parse
}

# Replies with the parser's messages, then \1 and its status, or "nowhere" for a lost directory.
# Flags: p not to parse a plain source, x to parse with extglob, c for messages in English.
__turnscope_check() {
  \builtin local __turnscope_source __turnscope_status=0 __turnscope_extglob=-u
  if [[ ! -d $__turnscope_cwd || ! -x $__turnscope_cwd ]]; then
    \builtin printf '\1nowhere\0' >&2
    \builtin exit 1
  elif [[ $__turnscope_flags != *p* ]]; then
    [[ $__turnscope_flags != *c* ]] || \builtin local LC_ALL=C
    __turnscope_source=$(<"$__turnscope_files/bash")$'\n'
    \builtin shopt -q extglob && __turnscope_extglob=-s
    if [[ $__turnscope_flags == *x* ]]; then \builtin shopt -s extglob; else \builtin shopt -u extglob; fi
    # Before bash 5.1, only the end of a subshell undoes `set -n` and nothing else.
    if ((BASH_VERSINFO[0] * 100 + BASH_VERSINFO[1] >= 501)); then
      __turnscope_contained || __turnscope_status=$?
    else
      __turnscope_source=$(__turnscope_parse) || __turnscope_status=$?
    fi
    \builtin shopt "$__turnscope_extglob" extglob
  fi
  \builtin printf '\1%s\0' "$__turnscope_status" >&2
}

# Leaves no trace of us but the hooks. It gives the status that $? starts with, and its last argument becomes $_ again.
__turnscope_finish() {
  \builtin unset -f __turnscope_wait __turnscope_finish
  \builtin unset -v __turnscope_aside __turnscope_underscore __turnscope_finale __turnscope_startup __turnscope_flags __turnscope_control __turnscope_files __turnscope_cwd __turnscope_oldpwd
  SECONDS=0
  \builtin return "$1"
}

# Flag: i to stop at SIGINT even if a child handles it.
__turnscope_wait
__turnscope_oldpwd=${OLDPWD-}
\builtin . "$__turnscope_files/state" 2>/dev/null
[[ $__turnscope_flags == *i* ]] || __turnscope_on_int=-
\builtin trap -- "$__turnscope_on_exit" EXIT
\builtin trap -- "$__turnscope_on_int" INT
{ \builtin cd -- "$__turnscope_files" || \builtin exit 1; } 2>/dev/null

# Flags: e to read what this source needs besides the state, b if the source may be given a blank last line, by
# which save.sh tells that bash 3.2 stopped early, and k to keep the channel open as 187.
# Programs must not inherit that. During a redirection bash sets the old descriptor aside, close-on-exec, at the first free
# number from 10. A copy of that one is close-on-exec too.
# The tidying overlaps with the host's reading of the reply.
__turnscope_aside=10
while [[ -e /dev/fd/$__turnscope_aside ]]; do ((++__turnscope_aside)); done
__turnscope_wait
__turnscope_check 2>&"$__turnscope_control"
[[ $__turnscope_flags != *e* ]] || \builtin . "$__turnscope_files/extras"
((BASH_VERSINFO[0] > 3)) || [[ $__turnscope_flags != *b* ]] || \builtin printf '\n%9000s\n' '' 2>/dev/null >>./bash
\builtin unset -v __turnscope_on_exit __turnscope_on_int
\builtin unset -f __turnscope_parse __turnscope_define __turnscope_contained __turnscope_check
[[ $__turnscope_flags != *k* ]] || { \exec 187<&"$__turnscope_aside"; } 3<&- 2>/dev/null

# Flags: m to merge stderr into stdout, q to run nothing, f for a script that is the user's own file, r for no script.
__turnscope_wait
\builtin eval "\\exec $__turnscope_control<&-"
[[ $__turnscope_flags != *q* ]] || \builtin exit 0
[[ $__turnscope_flags != *r* ]] || \exec 2>&9 9>&-
[[ $__turnscope_flags != *m* ]] || \exec 2>&1
if [[ -n ${__turnscope_startup-} && -r $__turnscope_startup ]]; then
  \builtin cd -- "$__turnscope_cwd" || \builtin exit 1
  OLDPWD=$__turnscope_oldpwd
  \builtin . "$__turnscope_startup"
  __turnscope_cwd=$PWD __turnscope_oldpwd=${OLDPWD-}
  { \builtin cd -- "$__turnscope_files" || \builtin exit 1; } 2>/dev/null
fi
# The script's first line starts with the same steps as this, and they lead back to the user's directory.
if [[ $__turnscope_flags == *[fr]* ]]; then
  [[ $__turnscope_flags != *r* ]] || { \builtin eval "$__turnscope_finale"; __turnscope_finish 0; \builtin exit 0; } 2>/dev/null
  { \builtin eval "$__turnscope_finale"; __turnscope_finish 0 "$__turnscope_underscore"; } 2>/dev/null
fi
}
