# A judge's model would read the documents and codes that MSK leaves for this agent.
judges:
  - {name: response_quality, enabled: false, threshold: 0.7}
  - {name: groundedness, enabled: false, threshold: 0.7}
