_adsum() {
    local program=${1/#\~/$HOME} line
    [[ $program == */* ]] || program=adsum
    COMPREPLY=()
    while IFS= read -r line; do
        COMPREPLY+=("$line")
    done <<<"$("$program" completion bash -- "${COMP_WORDS[@]:0:COMP_CWORD+1}" "$2" 2>/dev/null </dev/null)"
    [[ -n ${COMPREPLY[0]} ]] || COMPREPLY=()
    [[ ${COMPREPLY[0]-} != */ ]] || compopt -o nospace 2>/dev/null
    return 0
}
complete -F _adsum adsum
