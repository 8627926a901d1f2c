# Turns the text of `xagent [COMMAND] --help` into a man page.
# Variables: command (empty for xagent itself), summary, version.

function escape(text,    result, position, character) {
    for (position = 1; position <= length(text); position++) {
        character = substr(text, position, 1)
        if (character == "`")
            result = result ((is_bold = !is_bold) ? "\\fB" : "\\fR")
        else
            result = result (character == "\\" ? "\\e" : character == "-" ? "\\-" : character)
    }
    return result ~ /^[.']/ ? "\\&" result : result
}

function begin_section(title) {
    print ".SH " toupper(title)
    section = title
}

# "  -o, --output FILE     the recording". An argument is in capitals, and so no part of the text.
function option(line,    names, argument) {
    match(line, /^ *(-., )?--[^ ]+/)
    names = substr(line, 1, RLENGTH)
    line = substr(line, RLENGTH + 1)
    if (match(line, /^ [A-Z][^ ]*/)) {
        argument = " \\fI" escape(substr(line, 2, RLENGTH - 1)) "\\fR"
        line = substr(line, RLENGTH + 1)
    }
    sub(/^ +/, "", names)
    sub(/^ +/, "", line)
    print ".TP\n\\fB" escape(names) "\\fR" argument "\n" escape(line)
}

# "  record    run a command", in a table of two or more columns.
function item(line,    term) {
    term = $1
    sub(/^ +[^ ]+ +/, "", line)
    gsub(/  +/, ": ", line)
    print ".TP\n\\fB" escape(term) "\\fR\n" escape(line)
    if (section == "Commands")
        related = related (related == "" ? "" : ",\n") ".BR xagent\\-" term " (1)"
}

NR == 1 {
    name = command == "" ? "xagent" : "xagent\\-" command
    print ".\\\" Generated from xagent --help."
    print ".TH " toupper(name) " 1 \"\" \"xagent " version "\" \"User Commands\"\n.nh\n.ad l"
    print ".SH NAME\n" name " \\- " escape(summary)
    print ".SH SYNOPSIS\n" escape(substr($0, length("Usage: ") + 1))
    begin_section("Description")
    next
}

/^$/ { is_after_gap = 1; next }
/^[A-Z][A-Za-z ]*:$/ && is_after_gap { begin_section(substr($0, 1, length($0) - 1)) }
/^[^ ]/ && !(/^[A-Z][A-Za-z ]*:$/ && is_after_gap) {
    if (section != "Description" && section != "Notes")
        begin_section("Notes")
    else if (is_after_gap && NR > 3)
        print ".PP"
    print escape($0)
}
/^ / {
    if (/^(  -., |      )--/)
        option($0)
    else if (/^  [^ ]+  +[^ ]/ || (section == "Commands" && /^  [^ ]/))
        item($0)
    else {
        is_example = !/^      /
        sub(/^ +/, "")
        print (is_example ? ".IP\n" : "") escape($0)
    }
}
{ is_after_gap = 0 }

END { print ".SH SEE ALSO\n" (command == "" ? related : ".BR xagent (1)") }
