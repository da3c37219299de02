# Turns the file `help` into C initialisers: {subject, one line, long text}.

function quoted(text) {
    gsub(/"/, "\\\"", text)
    return "\"" text "\""
}

function finish() {
    if (subject == "")
        return
    sub(/(\\n)+$/, "", body)
    print "{" quoted(subject) ", " quoted(line) ", " quoted(body) "},"
}

/^#/ { next }
/^@/ {
    finish()
    subject = $2
    line = substr($0, length(subject) + 4)
    body = ""
    next
}
{ body = body $0 "\\n" }
END { finish() }
