# Model-labelled. The debtors are the samples, and the clock stands at 2026-03-10 15:00 UTC.

- name: from hello to an agreement
  category: journeys
  state: AUTH
  key: loja-exemplo:debt:golden
  turns:
    - user: "oi"
      metadata: {user_id: "5581987650001"}
      calls: [{name: new_otp, returns: "482913"}]
      expect:
        next_state: AUTH
        not_contains: ["R$", Maria, Loja, "482913"]
        effects: [{name: send_otp, args: {debtor_id: maria, code: "482913"}}]
    - user: "482931"
      expect:
        next_state: AUTH
        context: {attempts: 1}
        not_contains: ["R$", Maria, Loja, "482913"]
        effects: [{name: count_attempt}]
    - user: "desculpa, 482913"
      expect:
        next_state: NEGOTIATION
        contains: ["R$ 1.500,00", "R$ 1.350,00"]
        context: {verified: true, expected_otp: null}
        effects: [{name: count_attempt}, {name: clear_attempts}]
    - user: "tem como parcelar?"
      expect:
        next_state: NEGOTIATION
        context: {offer: {total_cents: 135000, instalments: 6}}
        effects: []
    - user: "melhor em 4 vezes"
      expect:
        next_state: NEGOTIATION
        context: {offer: {total_cents: 135000, instalments: 4}}
        effects: []
    - user: "fechado"
      expect:
        next_state: CHECKOUT
        effects:
          - {name: record_agreement, args: {total_cents: 135000, instalments: 4}}

- name: a lock lifts after a day
  category: journeys
  state: DONE
  key: loja-exemplo:debt:golden
  context: {debtor_id: maria, attempts: 3, handoff_reason: otp, locked_until: "2026-03-10T14:00:00+00:00"}
  turns:
    - user: "oi"
      metadata: {user_id: "5581987650001"}
      calls: [{name: new_otp, returns: "482913"}]
      expect:
        next_state: AUTH
        not_contains: ["R$", Maria, Loja, "482913"]
        effects: [{name: send_otp, args: {debtor_id: maria, code: "482913"}}]
    - user: "482913"
      expect:
        next_state: NEGOTIATION
        contains: ["R$ 1.500,00", "R$ 1.350,00"]
        context: {verified: true, expected_otp: null}
        effects: [{name: count_attempt}, {name: clear_attempts}]
