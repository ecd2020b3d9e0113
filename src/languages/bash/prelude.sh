{ __turnscope_underscore=$_; __turnscope_parse() { \builtin eval $'\\builtin set -n\n'"$__turnscope_source"; }
# bash reads this file, through BASH_ENV, before it opens the script. It waits three times for a line of
# flags on the control channel: to load the shell's state, to parse the source, and to run it.
#
# The parser is on line 1 so that its messages count lines from a known place. The braces make bash
# parse all of this before a restored alias could change it, and `\builtin` gets past restored functions.

__turnscope_files=$TURNSCOPE_FILES
__turnscope_control=$TURNSCOPE_CONTROL
\builtin unset -v BASH_ENV TURNSCOPE_FILES TURNSCOPE_CONTROL

__turnscope_wait() {
  until IFS= \builtin read -r -u "$__turnscope_control" __turnscope_flags; do
    # A status above 128 is a restored TMOUT running out. Anything else means that the host has gone.
    (($? > 128)) || \builtin exit 1
  done
}

__turnscope_contained() {
  \builtin local -
  __turnscope_parse
}

# Replies with the parser's messages, then \1 and its status, or "nowhere" for a lost directory.
# Flags: x to parse with extglob, c for messages in English.
__turnscope_check() {
  \builtin local __turnscope_source __turnscope_status=0 __turnscope_extglob=-u __turnscope_oldpwd=${OLDPWD-}
  if \builtin cd -- "$__turnscope_cwd" 2>/dev/null; then
    [[ $__turnscope_flags != *c* ]] || \builtin local LC_ALL=C
    __turnscope_source=$(<"$__turnscope_files.sh")$'\n'
    \builtin shopt -q extglob && __turnscope_extglob=-s
    if [[ $__turnscope_flags == *x* ]]; then \builtin shopt -s extglob; else \builtin shopt -u extglob; fi
    # Before bash 5.1, only the end of a subshell undoes `set -n` and nothing else.
    if ((BASH_VERSINFO[0] * 100 + BASH_VERSINFO[1] >= 501)); then
      __turnscope_contained || __turnscope_status=$?
    else
      (__turnscope_parse) || __turnscope_status=$?
    fi
  else
    __turnscope_status=nowhere
  fi
  \builtin printf '\1%s\0' "$__turnscope_status" >&"$__turnscope_control"
  \builtin shopt "$__turnscope_extglob" extglob
  if [[ $__turnscope_oldpwd ]]; then OLDPWD=$__turnscope_oldpwd; else \builtin unset -v OLDPWD; \builtin export OLDPWD; fi
}

# Leaves no trace of us but the hooks. Its argument becomes $_ again.
__turnscope_finish() {
  \builtin set -- "$__turnscope_finale"
  \builtin unset -f __turnscope_wait __turnscope_finish
  \builtin unset -v __turnscope_underscore __turnscope_finale __turnscope_startup __turnscope_flags __turnscope_control
  SECONDS=0
  \builtin eval "$1"
}

# Flag: i to stop at SIGINT even if a child handles it.
__turnscope_wait
\builtin . "$__turnscope_files.state" 2>/dev/null
[[ $__turnscope_flags == *i* ]] || __turnscope_on_int=-
\builtin trap -- "$__turnscope_on_exit" EXIT
\builtin trap -- "$__turnscope_on_int" INT

# Flags: t to define the `trap` wrapper, d to disable the builtin as well.
# The tidying overlaps with the host's reading of the reply.
__turnscope_wait
__turnscope_check 2>&"$__turnscope_control"
if [[ $__turnscope_flags == *t* ]]; then
  \builtin . "${__turnscope_files%/*}/trap.sh"
  [[ $__turnscope_flags != *d* ]] || \builtin eval "${__turnscope_disable=\\builtin enable -n trap;}"
else
  \builtin unset -v __turnscope_on_exit __turnscope_on_int __turnscope_after_int __turnscope_before_exit
fi
\builtin unset -f __turnscope_parse __turnscope_contained __turnscope_check
\builtin unset -v __turnscope_files __turnscope_cwd

# Flags: m to merge stderr into stdout, q to run nothing.
__turnscope_wait
\builtin eval "\\exec $__turnscope_control<&-"
case $__turnscope_flags in
  m) \exec 2>&1 ;;
  q) \builtin exit 0 ;;
esac
[[ -z ${__turnscope_startup-} || ! -r $__turnscope_startup ]] || \builtin . "$__turnscope_startup"
{ __turnscope_finish "$__turnscope_underscore"; } 2>/dev/null
}
