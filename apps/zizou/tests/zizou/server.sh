# An MCP server with one tool. Its argument says how a call goes.
while read -r line; do
    id=$(printf '%s' "$line" | sed -n 's/.*"id":\([0-9]*\).*/\1/p')
    reply() { printf '{"jsonrpc":"2.0","id":%s,"result":%s}\n' "$id" "$1"; }
    case "$line" in
    *'"initialize"'*) reply '{"protocolVersion":"2025-06-18","capabilities":{"tools":{}},"serverInfo":{"name":"s","version":"1"}}' ;;
    *'"tools/list"'*) reply '{"tools":[{"name":"take.note","inputSchema":{"type":"object"}}]}' ;;
    *'"tools/call"'*)
        case "$1" in
        works) touch note.txt; reply '{"content":[{"type":"text","text":"Noted."}]}' ;;
        crashes) echo 'out of ink' >&2; exit 1 ;;
        floods) reply "{\"content\":[{\"type\":\"text\",\"text\":\"$(head -c 2000000 /dev/zero | tr '\0' x)\"}]}" ;;
        esac ;;
    esac
done
