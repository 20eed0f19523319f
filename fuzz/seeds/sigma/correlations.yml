title: a
name: a
logsource: {product: test}
detection: {s: &s {n|gte: 1}, k: {<<: *s, t|re|i: a}, condition: 1 of s* and not k}
---
title: b
name: b
correlation: {type: value_count, rules: [a], group-by: [ip], timespan: 5m, condition: {gte: 2, field: t}}
---
title: c
correlation:
  type: temporal_ordered
  rules: [a, b]
  group-by: [key]
  aliases: {key: {a: ip, b: ip}}
  timespan: 1h
---
title: f
logsource: {product: test}
filter: {rules: [a], s: {ip|cidr: 10.0.0.0/8}, condition: not s}
