function __adsum_complete
    set -l words (commandline --current-process --tokenize --cut-at-cursor)
    set -l current (commandline --current-token --cut-at-cursor | string unescape)
    set -l program (string replace --regex -- '^~' $HOME $words[1])
    string match --quiet -- '*/*' $program; or set program adsum
    $program completion fish -- $words "$current" 2>/dev/null </dev/null
end
complete --command adsum --no-files --keep-order --arguments '(__adsum_complete)'
