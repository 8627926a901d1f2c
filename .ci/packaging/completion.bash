# shellcheck shell=bash
# Bash completion for xagent. It reads `xagent --help`, and so knows whatever that version can do.

# Prints the values that the help on stdin lists for the option $1: "a (default), b or c".
_xagent_values() {
    awk -v option="$1" '
        /^$/ || /^(  -.,|     ) --/ { is_wanted = 0 }
        is_format && /^  [a-z]/ { print $1 }
        /^Formats:/ { is_format = option == "--format" || option == "-f" }
        /^(  -.,|     ) --/ && ($1 == option || $1 == option "," || $2 == option) {
            is_wanted = sub(/^ *(-., )?--[^ ]+ [A-Z][^ ]*/, "")
        }
        is_wanted { text = text " " $0 }
        END {
            gsub(/ \(default\)|, \.\.\./, "", text)
            gsub(/ +/, " ", text)
            sub(/ or /, ", ", text)
            if (text ~ /^( [a-z-]+,)+ [a-z-]+$/ && gsub(/,/, "", text))
                print text
        }'
}

_xagent() {
    local program=${1/#\~/$HOME} current=$2 option=$3 words='' help word
    COMPREPLY=()
    if ((COMP_CWORD == 1)) || [[ ${COMP_WORDS[1]} == help ]]; then
        words="$("$program" --help | sed -n '/^Commands:/,/^$/s/^  \([a-z-]*\) .*/\1/p') --help --version"
    else
        help=$("$program" help "${COMP_WORDS[1]}" 2>/dev/null)
        [[ $option != = ]] || option=${COMP_WORDS[COMP_CWORD - 2]}
        for word in "${COMP_WORDS[@]:2:COMP_CWORD-2}"; do
            [[ $word != -- ]] || help=''
        done
        if [[ $option == -- && ${COMP_WORDS[1]} == record && $current != */* ]]; then
            mapfile -t COMPREPLY < <(compgen -c -- "$current")
            return
        elif [[ $current == -* ]]; then
            words=$(sed -nE 's/^(  -.,|     ) (--[^ ]+).*/\2/p' <<<"$help")
        elif [[ $option == -* ]]; then
            words=$(_xagent_values "$option" <<<"$help")
        fi
    fi
    mapfile -t COMPREPLY < <(compgen -W "$words" -- "$current")
}

# With no other match, bash completes file names.
complete -o default -F _xagent xagent
