judges:
  - {name: response_quality, enabled: true, threshold: 0.6}
  - {name: groundedness, enabled: true, threshold: 0.7}
