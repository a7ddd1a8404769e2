# shellcheck shell=bash
# Completion for rehearse(1). 'rehearse help --bash-completion' prints this, and then two functions
# made from the program's tables: _rehearse_command sets `options`, `valued` and `operands`, and
# _rehearse_choices prints the words of one kind.

# Offers those of the lines on standard input that continue the last item of a list with commas.
_rehearse_offer() {
  local line item=${current##*,}
  while IFS= read -r line; do
    [[ $line == "$item"* ]] && COMPREPLY+=("${current%"$item"}$line")
  done
}

# A tag is anyone's text, so only those that need no quotes are offered.
_rehearse_runs() {
  "${COMP_WORDS[0]}" query --csv ${database:+--db "$database"} "SELECT word FROM
    (SELECT tag AS word FROM runs UNION SELECT backend FROM runs UNION
     SELECT * FROM (SELECT substr(id, 1, 8) FROM runs ORDER BY recorded_at DESC LIMIT 20))
    WHERE word NOT GLOB '*[^A-Za-z0-9_.-]*' AND word NOT GLOB '-*'" 2>/dev/null | tail -n +2
}

# Takes an option's name, or nothing, and the placeholder that the help has for the word.
_rehearse_value() {
  _rehearse_offer < <(_rehearse_choices "${1:-$2}")
  case $1:$2 in
    assume:*) compopt -o nospace 2>/dev/null ;;
    :*RUN* | ':A B') _rehearse_offer < <(_rehearse_runs) ;;
    machine:* | model:* | framework:* | *:*FILE* | *:*PATH* | *:DB* | *:OUT* | *:SCENARIO | *:*PROGRAM*)
      # Where no word is offered, readline completes a file's name, with its quotes.
      compopt -o default -o bashdefault 2>/dev/null
      if [[ $2 == *PROGRAM* && $current != */* && -z $program ]]; then
        _rehearse_offer < <(compgen -c -- "$current")
      elif ((${#COMPREPLY[@]})); then
        compopt -o filenames 2>/dev/null
        _rehearse_offer < <(compgen -f -- "$current")
      fi
      ;;
  esac
}

_rehearse() {
  local current=$2 options='' valued=() operands='' database='' program='' ended='' wanted='' entry i
  COMPREPLY=()
  if ((COMP_CWORD == 1)); then
    _rehearse_offer < <(_rehearse_choices '[COMMAND]' && printf '%s\n' --help --version)
    return 0
  fi
  _rehearse_command "${COMP_WORDS[1]}"
  # Bash makes the = of --db=FILE a word of its own.
  for ((i = 2; i < COMP_CWORD; i++)); do
    local word=${COMP_WORDS[i]}
    if [[ $wanted ]]; then
      [[ $word == = ]] && continue
      [[ $wanted == db:* ]] && database=$word
      wanted=
    elif [[ $word == -- ]]; then
      ended=yes
    elif [[ $word == -* && -z $ended ]]; then
      for entry in "${valued[@]}"; do
        [[ $entry == "$word":* ]] && wanted=${entry#*:}
      done
    elif [[ $operands == *PROGRAM* ]]; then
      program=$word ended=yes
    fi
  done
  if [[ $wanted ]]; then
    _rehearse_value "${wanted%%:*}" "${wanted#*:}"
  elif [[ $current == -* && -z $ended ]]; then
    _rehearse_offer <<<"${options// /$'\n'}"
  elif [[ $operands && ${COMP_WORDS[COMP_CWORD]} != = && ${COMP_WORDS[COMP_CWORD - 1]} != = ]]; then
    _rehearse_value '' "$operands"
  fi
  return 0
}

complete -F _rehearse rehearse
