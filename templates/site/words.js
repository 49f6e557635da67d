// {{ signature }}
// What is searched, in the order of the timeline. A page on disk cannot fetch JSON.
const WORDS = {{ records | map(attribute="words") | list | tojson }};
const IDS = {{ records | map(attribute="id") | list | tojson }};
const SUCCESSORS = {{ records | map(attribute="superseded_by") | list | tojson }};
const NAMES = new Map({{ names | tojson }});
