#!/usr/bin/env bash
# Run or resume one of the comparisons under Masks in docs/results.md. Its tables are then in OUT/table.md.
set -euo pipefail
usage() { echo "usage: $0 test|iwslt14|multi30k DATA OUT [compare flags]" >&2; exit 2; }
[[ $# -ge 3 ]] || usage
stage=$1 common=("$2" --out "$3" "${@:4}")
recipes=$(dirname "$0")/recipes

compare() { adv-mask-mt compare "${common[@]}" "$@"; }
small() { compare --max-tokens 1024 "$@"; }

case $stage in
test)
    small --seeds 1 2 3 --recipes plain random-token recommended "$recipes"/{paper,r-drop-light,learned-views-mild}.yaml
    small --seeds 1 --recipes plain random-word random-span simcut bi-simcut convs2s mask-predict \
        "$recipes"/{paper-pretrain,actor-critic,two-view}.yaml
    ;;
iwslt14)
    small --seeds 1 --recipes plain recommended --max-update 12000
    ;;
multi30k)
    compare --seeds 1 --recipes multi30k-recommended
    ;;
*) usage ;;
esac
