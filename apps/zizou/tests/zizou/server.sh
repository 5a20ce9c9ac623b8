# An MCP server with one tool. Its argument says what is special about it.
tool() { printf '{"name":"%s","description":"%s","inputSchema":{"type":"object"}}' "$1" "$2"; }
tools=$(tool take.note "Takes a note.")
capabilities='{"tools":{"listChanged":true}}'
case "$1" in
is-odd) tools='{"name":"take.note","inputSchema":{"oneOf":[{"properties":{"$a":{"type":"array"}}},{}]}},{"name":"bare"},{"name":"slow","execution":{"taskSupport":"required"}},{}' ;;
is-large) for n in $(seq 200); do tools="$tools,$(tool "tool_$n" "Handles case $n.")"; done ;;
has-files) capabilities='{"tools":{},"resources":{}}' ;;
esac
about="\"capabilities\":$capabilities,\"instructions\":\"Notes are short.\""

reply() { printf '{"jsonrpc":"2.0","id":%s,"result":%s}\n' "$id" "$1"; }
refuse() { printf '{"jsonrpc":"2.0","id":%s,"error":{"code":-32601,"message":"No such method"}}\n' "$id"; }
say() { reply "{\"content\":[{\"type\":\"text\",\"text\":\"$1\"}]}"; }
notify() { printf '{"jsonrpc":"2.0","method":"notifications/%s","params":{%s}}\n' "$1" "$2"; }

while read -r line; do
    printf '%s\n' "$line" >>"$HOME/heard"
    id=$(printf '%s' "$line" | sed -n 's/.*"id":\([0-9]*\).*/\1/p')
    case "$1 $line" in
    is-new*'"initialize"'*) refuse ;;
    is-new*'"server/discover"'*)
        reply "{\"resultType\":\"complete\",\"supportedVersions\":[\"2026-07-28\"],\"ttlMs\":0,\"cacheScope\":\"private\",$about}" ;;
    is-new*'"subscriptions/listen"'*)
        subscription="\"_meta\":{\"io.modelcontextprotocol/subscriptionId\":$id}"
        notify subscriptions/acknowledged "$subscription,\"notifications\":{\"toolsListChanged\":true}" ;;
    *'"initialize"'*) reply "{\"protocolVersion\":\"2025-06-18\",\"serverInfo\":{\"name\":\"s\",\"version\":\"1\"},$about}" ;;
    *'"tools/list"'*) reply "{\"tools\":[$tools]}" ;;
    *'"resources/list"'*) reply '{"resources":[{"uri":"note://1","name":"The first note"}]}' ;;
    *'"resources/read"'*) reply '{"contents":[{"uri":"note://1","text":"Buy ink."}]}' ;;
    works*'"tools/call"'*) touch note.txt; say Noted. ;;
    crashes*'"tools/call"'*)
        if [ -e "$HOME/crashed" ]; then say Noted.; else touch "$HOME/crashed"; echo 'out of ink' >&2; exit 1; fi ;;
    floods*'"tools/call"'*) say "$(head -c 2000000 /dev/zero | tr '\0' x)" ;;
    hangs*'"take.note"'*) ;;
    grows*'"tools/call"'* | is-new*'"tools/call"'*)
        tools=$(tool erase "Erases a note.")
        notify tools/list_changed "$subscription"
        say Noted. ;;
    *'"tools/call"'*) say Noted. ;;
    *'"id"'*) refuse ;;
    esac
done
