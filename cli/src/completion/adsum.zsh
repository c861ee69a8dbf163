#compdef adsum
_adsum() {
    # Zsh would escape the tilde in what adsum offers.
    if [[ $PREFIX == \~* ]]; then
        _files
        return
    fi
    local program=${${(Q)words[1]}/#\~/$HOME}
    [[ $program == */* ]] || program=adsum
    local -a found folders
    found=(${(f)"$($program completion zsh -- "${(@Q)words[1,CURRENT-1]}" "${(Q)PREFIX}" 2>/dev/null </dev/null)"})
    folders=(${(M)found:#*/})
    found=(${found:#*/})
    _describe -V adsum found -- folders -S ''
}
if [[ $funcstack[1] == _adsum ]]; then
    _adsum "$@"
else
    compdef _adsum adsum
fi
