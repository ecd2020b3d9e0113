# Stands in for the `trap` builtin, so that a script's own traps neither replace our hooks nor show them.
#
# An action is set inside a wrapping, which hooks.ts defines, and a listing has the wrappings cut out again.
# With the trace attribute, this function shares its caller's DEBUG and RETURN traps. Nothing does that for ERR: bash
# hides it from a function, and puts it back if the function clears it. So ERR is remembered, with the call that set it.
# shellcheck disable=SC2064
trap() {
  # The redirection's expansion is not traced. It points the trace at /dev/null with all else.
  # shellcheck disable=SC1102,SC2035,SC2086,SC2205,SC2283
  { \builtin local __turnscope_flags=$-; \builtin set +ax; } >/dev/null 2>&"$((__turnscope_xtrace = ${BASH_XTRACEFD:-0}, __turnscope_xtrace ? BASH_XTRACEFD = 1 : 1))"
  ((__turnscope_xtrace == 0)) || BASH_XTRACEFD=$__turnscope_xtrace
  \builtin export -n __turnscope_xtrace __turnscope_flags
  \builtin local __turnscope_status=0 __turnscope_text __turnscope_item __turnscope_action=- __turnscope_signal
  \builtin local __turnscope_depth=$((${#FUNCNAME[@]} - 1)) __turnscope_call='' __turnscope_err=- __turnscope_outer=-
  \builtin enable trap

  # Find the ERR action that the caller sees, and the one that is due back when it returns.
  for ((__turnscope_item = 1; __turnscope_item <= __turnscope_depth; __turnscope_item++)); do
    __turnscope_call+=" ${FUNCNAME[__turnscope_item]}:${BASH_LINENO[__turnscope_item]}"
  done
  for __turnscope_item in ${__turnscope_calls[@]+"${!__turnscope_calls[@]}"}; do
    if [[ ${__turnscope_calls[__turnscope_item]} == *"$__turnscope_call" || $- == *E* ]]; then
      __turnscope_err=${__turnscope_errs[__turnscope_item]}
    else
      __turnscope_outer=${__turnscope_errs[__turnscope_item]}
    fi
  done

  if [[ $# == 0 || $1 == -[lpP]* || ($# == 1 && $1 == --) ]]; then
    # List. In POSIX mode, -p also names a signal that has no trap.
    __turnscope_text=$(\builtin trap "$@" 2>/dev/null && \builtin printf .) || __turnscope_status=$?
    __turnscope_action=''
    [[ ! -o posix || ${1-} != -p || $(\builtin trap -p) != *'trap -- - '* ]] || __turnscope_action=$'trap -- - @\n'
    for __turnscope_item in "${__turnscope_own_lines[@]}"; do
      __turnscope_signal=${__turnscope_item##* }
      __turnscope_text=${__turnscope_text/"$__turnscope_item"$'\n'/${__turnscope_action/@/$__turnscope_signal}}
    done
    for __turnscope_item in "${__turnscope_wrappings[@]}"; do __turnscope_text=${__turnscope_text//"$__turnscope_item"/}; done
    \builtin printf %s "${__turnscope_text%.}"
    if [[ $__turnscope_err != - && $__turnscope_text != *$'\' ERR\n'* && ($# -le 1 && ${1-} != -l || " ${*:2} " == *ERR*) ]]; then
      (\builtin trap -- "$__turnscope_err" ERR; \builtin trap -p ERR)
    fi
  elif [[ $1 == -?* && $1 != -- ]]; then
    \builtin trap "$@" 2>/dev/null || __turnscope_status=$?
  else
    # Set. A lone signal, or a number where the action would be, resets.
    __turnscope_trapped=1
    __turnscope_item=1
    [[ $1 != -- ]] || __turnscope_item=2
    if (($# > __turnscope_item)) && [[ -z ${!__turnscope_item} || ${!__turnscope_item} == *[!0-9]* ]]; then
      __turnscope_action=${!__turnscope_item}
      __turnscope_item=$((__turnscope_item + 1))
    elif (($# == __turnscope_item)); then
      \builtin trap -p -- "${!__turnscope_item}" >/dev/null 2>&1 || __turnscope_status=2
    fi
    for __turnscope_signal in "${@:__turnscope_item}"; do
      __turnscope_text=$__turnscope_action
      case $BASH_SUBSHELL:$__turnscope_signal:$__turnscope_action in
        0:0:- | 0:[Ee][Xx][Ii][Tt]:- | 0:[Ss][Ii][Gg][Ee][Xx][Ii][Tt]:-) __turnscope_text=$__turnscope_exit_hook ;;
        0:0:* | 0:[Ee][Xx][Ii][Tt]:* | 0:[Ss][Ii][Gg][Ee][Xx][Ii][Tt]:*)
          __turnscope_text=$__turnscope_before_exit$__turnscope_action$__turnscope_after_exit ;;
        0:2:- | 0:[Ii][Nn][Tt]:- | 0:[Ss][Ii][Gg][Ii][Nn][Tt]:-) __turnscope_text=$__turnscope_int_hook ;;
        0:2:?* | 0:[Ii][Nn][Tt]:?* | 0:[Ss][Ii][Gg][Ii][Nn][Tt]:?*) __turnscope_text+=$__turnscope_after_int ;;
      esac
      case $__turnscope_signal in
        [Dd][Ee][Bb][Uu][Gg] | [Rr][Ee][Tt][Uu][Rr][Nn])
          [[ $__turnscope_action == - || -z $__turnscope_action ]] ||
            __turnscope_text=$__turnscope_unless_ours$__turnscope_action$__turnscope_end_unless
          ;;
        [Ee][Rr][Rr])
          for __turnscope_item in ${__turnscope_calls[@]+"${!__turnscope_calls[@]}"}; do
            [[ ${__turnscope_calls[__turnscope_item]} != *"$__turnscope_call" && $- != *E* ]] || \builtin unset -v "__turnscope_calls[$__turnscope_item]"
          done
          if [[ $__turnscope_action != - ]]; then
            __turnscope_calls[++__turnscope_serial]=$__turnscope_call __turnscope_errs[__turnscope_serial]=$__turnscope_action
          elif [[ $__turnscope_outer != - ]]; then
            __turnscope_text="case \$((\${FUNCNAME+\${#FUNCNAME[@]}} + 0 < $__turnscope_depth)) in 1) $__turnscope_outer"$'\n;; esac'
          else
            __turnscope_text=$__turnscope_no_err
          fi
          # bash 3.2 puts the old trap back even if a function sets another, so there it is always the same text.
          if ((BASH_VERSINFO[0] < 4)); then
            __turnscope_err_now=$__turnscope_text __turnscope_text=$__turnscope_run_err_now
          fi
          ;;
      esac
      \builtin trap -- "$__turnscope_text" "$__turnscope_signal" 2>/dev/null || ((__turnscope_status)) || __turnscope_status=1
    done
  fi

  # Fail in the builtin's own words, as if it had been called from the script's line.
  if ((__turnscope_status)); then
    __turnscope_text=$(\builtin trap "$@" 2>&1 >/dev/null; \builtin trap - EXIT) || \builtin :
    __turnscope_item=${__turnscope_text%%: trap: *}
    [[ $__turnscope_item != "${BASH_SOURCE[0]}"* ]] ||
      __turnscope_text=${__turnscope_text//"$__turnscope_item"/${BASH_SOURCE[1]-$0}: line ${BASH_LINENO[0]}}
    \builtin printf '%s\n' "$__turnscope_text" >&2
  fi
  [[ -z ${__turnscope_alone-} ]] || \builtin enable -n trap
  [[ $__turnscope_flags != *a* ]] || \builtin set -a
  if [[ $__turnscope_flags != *x* ]]; then \builtin return "$__turnscope_status"
  elif ((__turnscope_status)); then { \builtin set -x; \builtin return "$__turnscope_status"; } 2>/dev/null
  else \builtin set -x; fi
}
\builtin declare -ft trap
__turnscope_exit_hook=$__turnscope_on_exit __turnscope_int_hook=$__turnscope_on_int __turnscope_serial=0
[[ -z ${__turnscope_alone-} ]] || \builtin enable -n trap
