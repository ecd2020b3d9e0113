# Stands in for the `trap` builtin, so that a script's own traps neither replace our hooks nor show them.
#
# Being a function has side effects, which this undoes:
# - bash hides ERR, DEBUG and RETURN from a function and puts them back if it clears them. So they are
#   remembered here, with the call that set them, and cleared by being ignored.
# - A RETURN or DEBUG trap would fire for this function. So those are set on the way out.
#
# The first redirection's expansion is not traced. It points the trace at /dev/null with all else.
# shellcheck disable=SC1007,SC1102,SC2035,SC2046,SC2064,SC2086,SC2205,SC2283
trap() {
  {
    \builtin local __turnscope_export=+a __turnscope_status=0 __turnscope_text= __turnscope_leave=
    \builtin local __turnscope_action __turnscope_signal __turnscope_top __turnscope_guard __turnscope_index
    \builtin local IFS=' ' __turnscope_quote="'\\''" __turnscope_newline=$'\n'
    \builtin local __turnscope_call= __turnscope_depth=$((${#FUNCNAME[@]} - 1))
    for ((__turnscope_index = 1; __turnscope_index <= __turnscope_depth; __turnscope_index++)); do
      __turnscope_call+=" ${FUNCNAME[__turnscope_index]}:${BASH_LINENO[__turnscope_index]}"
    done
    [[ $- != *a* ]] || __turnscope_export=-a
    \builtin set +a
    \builtin enable trap
    \builtin export -n __turnscope_xtrace

    if [[ $# == 0 || $1 == -[lpP]* || ($# == 1 && $1 == --) ]]; then
      __turnscope_text=$(\builtin trap "$@" && \builtin printf .) || __turnscope_status=$?
      __turnscope_text=${__turnscope_text%.}
      # In POSIX mode, -p also lists a signal that has no trap.
      __turnscope_top=
      [[ ! -o posix || ${1-} != -p || $(\builtin trap -p) != *'trap -- - '* ]] || __turnscope_top="trap -- - @$__turnscope_newline"
      __turnscope_text=${__turnscope_text/"trap -- '${__turnscope_on_exit//\'/$__turnscope_quote}' EXIT$__turnscope_newline"/${__turnscope_top/@/EXIT}}
      for __turnscope_signal in SIGINT INT; do
        __turnscope_text=${__turnscope_text/"trap -- '$__turnscope_on_int' $__turnscope_signal$__turnscope_newline"/${__turnscope_top/@/INT}}
      done
      for __turnscope_action in "$__turnscope_before_exit" "$__turnscope_newline$__turnscope_newline$__turnscope_on_exit" "$__turnscope_after_int"; do
        __turnscope_text=${__turnscope_text/"${__turnscope_action//\'/$__turnscope_quote}"/}
      done
      for __turnscope_signal in DEBUG ERR RETURN; do
        __turnscope_text=${__turnscope_text/"trap -- '' $__turnscope_signal$__turnscope_newline"/}
        [[ $# -le 1 && ${1-} != -l || " $* " == *" $__turnscope_signal "* ]] || \builtin continue
        [[ $__turnscope_text != *"' $__turnscope_signal$__turnscope_newline"* ]] || \builtin continue
        __turnscope_top=-
        for __turnscope_index in ${__turnscope_signals[@]+"${!__turnscope_signals[@]}"}; do
          [[ ${__turnscope_signals[__turnscope_index]} == "$__turnscope_signal" ]] || \builtin continue
          [[ ${__turnscope_calls[__turnscope_index]} != *"$__turnscope_call" ]] || __turnscope_top=${__turnscope_actions[__turnscope_index]}
        done
        [[ $__turnscope_top == - ]] || __turnscope_text+="trap -- '${__turnscope_top//\'/$__turnscope_quote}' $__turnscope_signal$__turnscope_newline"
      done
    elif [[ $1 == -?* && $1 != -- ]]; then
      \builtin trap "$@" || __turnscope_status=$?
    else
      __turnscope_action=-
      __turnscope_index=1
      [[ $1 != -- ]] || __turnscope_index=2
      # A lone signal, or a number where the action would be, resets.
      if (($# > __turnscope_index)) && [[ -z ${!__turnscope_index} || ${!__turnscope_index} == *[!0-9]* ]]; then
        __turnscope_action=${!__turnscope_index}
        __turnscope_index=$((__turnscope_index + 1))
      elif (($# == __turnscope_index)); then
        \builtin trap -p -- "${!__turnscope_index}" || __turnscope_status=2
      fi
      for __turnscope_signal in "${@:__turnscope_index}"; do
        case $__turnscope_signal in
          [Ee][Rr][Rr]) __turnscope_signal=ERR ;;
          [Dd][Ee][Bb][Uu][Gg]) __turnscope_signal=DEBUG ;;
          [Rr][Ee][Tt][Uu][Rr][Nn]) __turnscope_signal=RETURN ;;
          *)
            if ! \builtin trap -- "$__turnscope_action" "$__turnscope_signal"; then
              ((__turnscope_status)) || __turnscope_status=1
            elif ((BASH_SUBSHELL == 0)); then
              case $__turnscope_signal in
                0 | [Ee][Xx][Ii][Tt] | [Ss][Ii][Gg][Ee][Xx][Ii][Tt])
                  __turnscope_top=$__turnscope_before_exit$__turnscope_action$__turnscope_newline$__turnscope_newline
                  [[ $__turnscope_action != - ]] || __turnscope_top=
                  \builtin trap -- "$__turnscope_top$__turnscope_on_exit" EXIT
                  ;;
                2 | [Ii][Nn][Tt] | [Ss][Ii][Gg][Ii][Nn][Tt])
                  __turnscope_top=${__turnscope_action:+$__turnscope_action$__turnscope_after_int}
                  [[ $__turnscope_action != - ]] || __turnscope_top=$__turnscope_on_int
                  \builtin trap -- "$__turnscope_top" INT
                  ;;
              esac
            fi
            \builtin continue
            ;;
        esac

        # Forget what this call, or one that it made, had set. What remains belongs to a caller.
        __turnscope_top=
        __turnscope_guard=
        for __turnscope_index in ${__turnscope_signals[@]+"${!__turnscope_signals[@]}"}; do
          [[ ${__turnscope_signals[__turnscope_index]} == "$__turnscope_signal" ]] || \builtin continue
          if [[ ${__turnscope_calls[__turnscope_index]} == *"$__turnscope_call" || $__turnscope_signal$- == ERR*E* || $- == *T* && $__turnscope_signal != ERR ]]; then
            \builtin unset -v "__turnscope_signals[$__turnscope_index]"
          else
            __turnscope_top=${__turnscope_actions[__turnscope_index]}
          fi
        done
        if [[ $__turnscope_action != - ]]; then
          __turnscope_signals+=("$__turnscope_signal")
          for __turnscope_index in "${!__turnscope_signals[@]}"; do \builtin :; done
          __turnscope_calls[__turnscope_index]=$__turnscope_call
          __turnscope_actions[__turnscope_index]=$__turnscope_action
          __turnscope_top=$__turnscope_action
        elif [[ $__turnscope_top ]]; then
          # A caller's trap is due back when the present function returns, and not before.
          __turnscope_guard="case \$((\${FUNCNAME+\${#FUNCNAME[@]}} + 0 < $__turnscope_depth)) in 1)"
          __turnscope_top="$__turnscope_guard $__turnscope_top$__turnscope_newline;; esac"
        fi
        if [[ $__turnscope_signal == ERR || -z $__turnscope_top || $__turnscope_guard ]]; then
          \builtin trap -- "$__turnscope_top" "$__turnscope_signal"
        else
          __turnscope_leave+="\\builtin trap -- '${__turnscope_top//\'/$__turnscope_quote}' $__turnscope_signal;"
        fi
      done
    fi

    # The builtin's own words, as if it had been called from the script's line.
    if ((__turnscope_status)); then
      __turnscope_action=$(\builtin trap "$@" 2>&1 >/dev/null; \builtin trap - EXIT) || \builtin :
      __turnscope_top=${__turnscope_action%%: trap: *}
      [[ $__turnscope_top != "${BASH_SOURCE[0]}"* ]] ||
        __turnscope_action=${__turnscope_action//"$__turnscope_top"/"${BASH_SOURCE[1]-$0}: line ${BASH_LINENO[0]}"}
    fi
    __turnscope_leave+=${__turnscope_disable-}
    __turnscope_top=
    [[ $- != *T* ]] || __turnscope_top=$(\builtin trap -p RETURN)
    if [[ $__turnscope_leave$__turnscope_top ]] || ((__turnscope_xtrace)); then
      ((__turnscope_xtrace == 0)) || __turnscope_leave+="BASH_XTRACEFD=$__turnscope_xtrace;"
      \builtin trap -- "{ \\builtin ${__turnscope_top:-trap - RETURN}; $__turnscope_leave } >/dev/null 2>&1" RETURN
    fi
    \builtin set "$__turnscope_export"
  } >/dev/null 2>&$((__turnscope_xtrace = ${BASH_XTRACEFD:-0}, __turnscope_xtrace ? BASH_XTRACEFD = 1 : 1))
  if { [[ $__turnscope_text ]]; } >/dev/null 2>&1; then
    { \builtin printf %s "$__turnscope_text" >&9; } 9>&1 >/dev/null 2>&1
  fi
  if { ((__turnscope_status)); } >/dev/null 2>&1; then
    { \builtin printf '%s\n' "$__turnscope_action" >&9; \builtin return "$__turnscope_status"; } 9>&2 >/dev/null 2>&1
  fi
}
