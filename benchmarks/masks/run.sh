#!/usr/bin/env bash
# Run or resume one stage of the study. `tables.py OUT` then prints its tables.
set -euo pipefail
usage() { echo "usage: $0 search|test|iwslt14|multi30k DATA OUT [compare flags]" >&2; exit 2; }
[[ $# -ge 3 ]] || usage
stage=$1 common=("$2" --out "$3" --cpu-bf16 auto "${@:4}")
candidates=$(dirname "$0")/recipes

compare() { adv-mask-mt compare "${common[@]}" "$@"; }
small() { compare --max-tokens 1024 "$@"; }

case $stage in
search)
    small --split valid --seeds 0 --recipes plain random-token paper r-drop simcut "$candidates"/*.yaml
    ;;
test)
    small --seeds 1 2 3 --recipes plain random-token paper \
        "$candidates"/{r-drop-light,random-views-fewer,learned-views-mild}.yaml
    small --seeds 1 --recipes plain random-word random-span paper-pretrain actor-critic \
        simcut bi-simcut two-view convs2s mask-predict
    ;;
iwslt14)
    small --seeds 1 --recipes plain recommended --max-update 12000
    ;;
multi30k)
    compare --seeds 1 --recipes multi30k-recommended
    ;;
*) usage ;;
esac
