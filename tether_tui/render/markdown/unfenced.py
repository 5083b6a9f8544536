"""Recognises code that a model wrote without a fence, where Markdown would eat its marks and indentation.

Each line is judged by itself. A wrong guess costs little either way: prose taken for code keeps every
character, and code taken for prose still keeps its indentation.
"""

import re

REOPENER = "x();\n"  # a line that starts such a block
_LONGEST = 500
_STARTS_CODE = re.compile(
    r"""\#!/ | \#\s?include\s*[<"] | \#(?:define|pragma|ifn?def|if)\ \w | //[/\ ] | /\* | >>>\ [a-z_]+\ ?[(=.]
    | >>>\ (?:import\ |from\ \S+\ import|[\d\["'(]) | \*\ (?:[*\d][*\d/,-]*\ ){4}[\w/~$]
    | <\?(?:php|xml) | <!(?:DOCTYPE|doctype|--) | <[A-Za-z][\w:-]*(?:\ [\w:@-]+=[^<>]*)>$
    | <(?:html|head|body|div|script|style|template|table|form|ul)>$
    | import\ [\w.]+(?:\ as\ \w+|(?:,\ [\w.]+)+)?;?$ | import\ .*["'(];?$ | from\ [\w.]+\ import\ [\w(*]
    | (?:package|using|use|namespace)\ [\w.:\\]+;?$
    | (?:async\ )?(?:def|function|func|fn)\ \w+\ ?\( | class\ \w+(?:\(.*\))?:$
    | (?:const|let|var|local)\ [\w$]+(?::\ \S+)?\ =\ \S | @[a-z][\w.]+\(.*\)$
    | (?:if|for|while|with)\ .*(?:[=<>]=|\w\(|\[|__).*:$
    | [a-z_$][\w.$]+\ (?:=|<-|:=)\ (?:[a-z_]\w*\.[a-z_][\w.]*\(|["'\[{]) | [a-z_][\w.]+\(["'].*\)$
    | (?:SELECT\ .*(?:,$|\*|\ FROM\ )|CREATE\ (?:TABLE|OR\ REPLACE)\ |INSERT\ INTO\ )
    | [A-Za-z_$.@][\x20-\x5f\x61-\x7e]*[\w)>]\ ?\{$ | [\w$.:>-]+\(.*\);$ | \{$""",
    re.X | re.A,
)
_GOES_ON = re.compile(
    r"""\s | [a-z_/{}()\]<@.%;&?] | \#(?!\#+\ ) | \*/ | --\ | >>>\ | \$[a-z_]\w*[\ \[-] | \"\"\" | '''
    | [A-Z][A-Z_\d]+(?:\ [^A-Z]|\ [A-Z_]+\b|$) | [A-Z][\w.:<>]*(?:\(|\ [-+:]?=\ ) | [A-Z\[].*[;{]$""",
    re.X | re.A,
)
_ENDS_CODE = re.compile(r"\s*(?:```|~~~|•|([-=_*─━═–—])(?: ?\1){2,}\s*$)|\(?[a-z]{1,3}[.)] |\([A-Z\d]")


def starts_code(line: str) -> bool:
    return len(line) <= _LONGEST and _STARTS_CODE.match(line) is not None


def goes_on_with_code(line: str) -> bool:
    """`line` has its indentation, and is not blank."""
    return not _ENDS_CODE.match(line) and (_GOES_ON.match(line) is not None or starts_code(line))


def may_be_comment(line: str) -> bool:
    """Such a line is a heading, unless code follows."""
    return line.startswith("# ")
