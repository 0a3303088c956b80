#compdef tessera tessera-worker
# Both programs print their completion candidates when run with --complete.

local -a previous_words=("${(@)words[2,CURRENT-1]}")
compset -P 1 '--*=' && previous_words+=(${IPREFIX%=})
local -a lines=("${(@f)$(${~words[1]} --complete "${(@)previous_words}" 2>/dev/null)}")
local -a candidates=(${lines:#:*})
[[ $PREFIX == -* ]] || candidates=(${candidates:#-*})
candidates=("${(@)candidates/$'\t'/:}")

local exit_code=1
_describe word candidates && exit_code=0
(( ${lines[(Ie):files]} )) && [[ $PREFIX != -* ]] && _files && exit_code=0
(( ${lines[(Ie):directories]} )) && _files -/ && exit_code=0
return exit_code
