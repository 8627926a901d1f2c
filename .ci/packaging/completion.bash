# shellcheck shell=bash
# Bash completion for xagent. It asks the command, and so knows whatever that version can do.

_xagent() {
    local program=${1/#\~/$HOME} current=$2 option=$3 words='' table word name letter values
    COMPREPLY=()
    if ((COMP_CWORD == 1)) || [[ ${COMP_WORDS[1]} == help ]]; then
        words="$("$program" --help=completion) --help --version"
    else
        table=$("$program" "${COMP_WORDS[1]}" --help=completion 2>/dev/null)
        [[ $option != = ]] || option=${COMP_WORDS[COMP_CWORD - 2]}
        for word in "${COMP_WORDS[@]:2:COMP_CWORD-2}"; do
            [[ $word != -- ]] || table=''
        done
        if [[ $option == -- && ${COMP_WORDS[1]} =~ ^(record|top)$ && $current != */* ]]; then
            mapfile -t COMPREPLY < <(compgen -c -- "$current")
            return
        fi
        while IFS=: read -r name letter values; do
            if [[ $current == -* ]]; then
                words+=" $name"
            elif [[ $option == -* && ($option == "$name" || $option == "$letter") ]]; then
                words=$values
            fi
        done <<<"$table"
    fi
    mapfile -t COMPREPLY < <(compgen -W "$words" -- "$current")
}

# With no other match, bash completes file names.
complete -o default -F _xagent xagent
