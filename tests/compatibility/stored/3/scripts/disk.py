import re
import sys

if not (found := re.fullmatch(r"(\S+) (\d+)%\n", sys.stdin.read())):
    sys.exit(75)
if int(found[2]) >= 90:
    print(f"{found[1]} is {found[2]}% full.")
