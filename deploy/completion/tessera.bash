# shellcheck shell=bash
# Completion for tessera and tessera-worker, which print their candidates when run with --complete.

_tessera() {
  local word=$2 line
  local -a previous_words=("${COMP_WORDS[@]:1:COMP_CWORD-1}")
  # Bash splits --option=value into three words; drop the "=".
  if [[ ${COMP_WORDS[COMP_CWORD - 1]} == = ]]; then unset 'previous_words[-1]'; fi
  COMPREPLY=()
  while IFS=$'\t' read -r line _; do
    case $line in
      :files) [[ $word == -* ]] || compopt -o default ;;
      :directories) compopt -o dirnames ;;
      -*) [[ $word != -* || $line != "$word"* ]] || COMPREPLY+=("$line") ;;
      "$word"*) COMPREPLY+=("$line") ;;
    esac
  done < <("${1/#\~/$HOME}" --complete "${previous_words[@]}" 2>/dev/null)
}

complete -F _tessera tessera tessera-worker
