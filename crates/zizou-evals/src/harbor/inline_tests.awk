# Prints a Rust file without its top-level test modules and test functions.
inside { if ($0 ~ /^\}/) inside = 0; next }
/^#\[/ && !/ mod / { held = held $0 "\n"; next }
{ item = held $0 }
(item ~ /(^|\n)#\[cfg\((test\)|all\(test,)/ && /(^| )mod /) || (item ~ /(^|\n)#\[test\]/ && /(^| )fn /) {
  held = ""
  inside = /\{[ \r]*$/
  next
}
{ print item; held = "" }
