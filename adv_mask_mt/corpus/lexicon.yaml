# The words of the demo's synthetic corpus. Any change to them, or to their order, changes the corpus.

# Gender, singular, plural, English singular, English plural
actors:
  - [m, Hund, Hunde, dog, dogs]
  - [m, Lehrer, Lehrer, teacher, teachers]
  - [m, Vogel, Vögel, bird, birds]
  - [m, Koch, Köche, cook, cooks]
  - [m, König, Könige, king, kings]
  - [m, Fuchs, Füchse, fox, foxes]
  - [f, Katze, Katzen, cat, cats]
  - [f, Frau, Frauen, woman, women]
  - [f, Maus, Mäuse, mouse, mice]
  - [f, Ärztin, Ärztinnen, doctor, doctors]
  - [f, Ziege, Ziegen, goat, goats]
  - [n, Kind, Kinder, child, children]
  - [n, Pferd, Pferde, horse, horses]
  - [n, Mädchen, Mädchen, girl, girls]
  - [n, Huhn, Hühner, chicken, chickens]

# Stem, English
adjectives:
  - [klein, small]
  - [groß, big]
  - [jung, young]
  - [klug, clever]
  - [müd, tired]
  - [hungrig, hungry]
  - [laut, loud]
  - [freundlich, friendly]
  - [stolz, proud]

# Third person singular, infinitive, participle; then the same three in English
verbs:
  - [sieht, sehen, gesehen, sees, see, seen]
  - [sucht, suchen, gesucht, seeks, seek, sought]
  - [findet, finden, gefunden, finds, find, found]
  - [hört, hören, gehört, hears, hear, heard]
  - [ruft, rufen, gerufen, calls, call, called]
  - [malt, malen, gemalt, paints, paint, painted]
  - [besucht, besuchen, besucht, visits, visit, visited]
  - [trägt, tragen, getragen, carries, carry, carried]
  - [vergisst, vergessen, vergessen, forgets, forget, forgotten]

# Singular, plural, English
modals:
  - [kann, können, can]
  - [muss, müssen, must]
  - [wird, werden, will]

adverbials:
  - [heute, today]
  - [wieder, again]
  - [im Garten, in the garden]
  - [im Wald, in the forest]
  - [in der Stadt, in the city]
  - [am Morgen, in the morning]
  - [am Fluss, by the river]

# For each gender, p being the plural: [article, adjective ending] in the nominative, then in the accusative
definite:
  m: [[der, e], [den, en]]
  f: [[die, e], [die, e]]
  n: [[das, e], [das, e]]
  p: [[die, en], [die, en]]
indefinite:
  m: [[ein, er], [einen, en]]
  f: [[eine, e], [eine, e]]
  n: [[ein, es], [ein, es]]
  p: [[zwei, e], [zwei, e]]
