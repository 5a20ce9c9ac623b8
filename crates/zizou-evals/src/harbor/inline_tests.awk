# Prints a Rust file without its top-level test modules.
/^#\[cfg\(test\)\]/ { held = $0; next }
held != "" && /^#\[/ { held = held "\n" $0; next }
held != "" && /mod .*\{/ { held = ""; inside = 1; next }
held != "" && /mod .*;/ { held = ""; next }
held != "" { print held; held = "" }
inside { if ($0 ~ /^\}/) inside = 0; next }
{ print }
