{ __turnscope_underscore=$_; __turnscope_parse() { \builtin eval $'\\builtin set -n\n'"$__turnscope_source"; }
# bash reads this file, through BASH_ENV, before it opens the script. It takes orders on descriptor 3:
#   restore          load the session's state
#   check FLAGS      enter the directory, parse the source without running it, and reply
#   go FLAGS         set our hooks, and return so that bash runs the script
#   quit             run nothing
# The parser is on line 1 so that its messages count lines from a known place. The braces make bash
# parse all of this before a restored alias could change it, and `\builtin` gets past restored functions.

__turnscope_files=$TURNSCOPE_FILES
\builtin unset -v BASH_ENV TURNSCOPE_FILES

# Flags: x to parse with extglob, c for messages in English.
__turnscope_check() {
  \builtin local __turnscope_source __turnscope_status=0 __turnscope_extglob=-u
  [[ $1 != *c* ]] || \builtin local LC_ALL=C
  __turnscope_source=$(<"$__turnscope_files.sh")$'\n'
  \builtin shopt -q extglob && __turnscope_extglob=-s
  if [[ $1 == *x* ]]; then \builtin shopt -s extglob; else \builtin shopt -u extglob; fi
  # Before bash 5.1, only the end of a subshell undoes `set -n` and nothing else.
  if ((BASH_VERSINFO[0] * 100 + BASH_VERSINFO[1] >= 501)); then
    __turnscope_contained 2>&3 || __turnscope_status=$?
  else
    (__turnscope_parse) 2>&3 || __turnscope_status=$?
  fi
  \builtin shopt "$__turnscope_extglob" extglob
  \builtin printf '\n%s\0' "$__turnscope_status" >&3
}

__turnscope_contained() {
  \builtin local -
  __turnscope_parse
}

# Flag: t to define the `trap` wrapper.
__turnscope_enter() {
  \builtin local __turnscope_oldpwd=${OLDPWD-}
  \builtin cd -- "$__turnscope_cwd" 2>/dev/null || \builtin return
  if [[ $__turnscope_oldpwd ]]; then OLDPWD=$__turnscope_oldpwd; else \builtin unset -v OLDPWD; \builtin export OLDPWD; fi
  [[ $1 != *t* ]] || \builtin . "${__turnscope_files%/*}/trap.sh"
}

# Leaves no trace of us but the hooks. Its argument becomes $_ again.
__turnscope_finish() {
  \builtin unset -f __turnscope_parse __turnscope_contained __turnscope_check __turnscope_enter __turnscope_finish
  \builtin set -- "$__turnscope_finale"
  [[ $__turnscope_wrapped ]] || \builtin unset -v __turnscope_on_exit __turnscope_on_int __turnscope_after_int __turnscope_before_exit
  \builtin unset -v __turnscope_underscore __turnscope_files __turnscope_cwd __turnscope_finale __turnscope_startup \
    __turnscope_order __turnscope_flags __turnscope_wrapped
  SECONDS=0
  \builtin eval "$1"
}

while \builtin :; do
  # A status above 128 is a restored TMOUT running out. Anything else means that the host has gone.
  IFS=' ' \builtin read -r -u 3 __turnscope_order __turnscope_flags || { (($? > 128)) || \builtin exit 1; }
  case $__turnscope_order in
    restore) \builtin . "$__turnscope_files.state" 2>/dev/null ;;
    check)
      if __turnscope_enter "$__turnscope_flags"; then
        __turnscope_check "$__turnscope_flags"
      else
        \builtin printf '\nnowhere\0' >&3
      fi
      ;;
    go) \builtin break ;;
    quit) \builtin exit 0 ;;
  esac
done

# Flags: m to merge stderr into stdout, i to stop at SIGINT even if a child handles it.
\exec 3<&-
[[ $__turnscope_flags != *m* ]] || \exec 2>&1
[[ $__turnscope_flags == *i* ]] || __turnscope_on_int=-
\builtin trap -- "$__turnscope_on_exit" EXIT
\builtin trap -- "$__turnscope_on_int" INT
[[ ! -r $__turnscope_startup ]] || \builtin . "$__turnscope_startup"
{ __turnscope_finish "$__turnscope_underscore"; } 2>/dev/null
}
