#!/usr/bin/env bash
# Translate the test set into RUN, and score it as the literature does and with sacreBLEU.
set -euo pipefail
[[ $# -ge 2 && $1 != -* ]] || { echo "usage: $0 DATA RUN [translate flags]" >&2; exit 2; }
PATH=$PATH:$(dirname "$0")/../../.venv/bin

data=$1 run=$2
if [[ -e $data/test.de-en.de.bin ]]; then source=de target=en; else source=en target=de; fi
translate=(adv-mask-mt translate "$run" --input "$data/text/test.tok.$source" "${@:3}")
"${translate[@]}" --tokenized > "$run/test.tok.$target"
"${translate[@]}" > "$run/test.$target"

echo "== Tokenised and lower-cased, as in the literature"
adv-mask-mt score --hyp "$run/test.tok.$target" --ref "$data/text/test.tok.$target" --tokenize none
echo "== sacreBLEU, ignoring case, against the untouched references"
adv-mask-mt score --hyp "$run/test.$target" --ref "$data/text/test.$target" --lowercase
