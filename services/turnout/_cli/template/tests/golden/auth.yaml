- name: the right code verifies the customer
  category: auth
  state: START
  context: {phone: "+15555550100"}
  turns:
    - user: hello
      calls: [{name: new_code, returns: "482913"}]
      expect:
        next_state: AUTH
        not_contains: ["482913"]
        effects: [{name: send_code, args: {code: "482913"}}]
    - user: it is 482 913
      expect: {next_state: DONE, handoff: false, contains: [verified]}

- name: a third wrong code hands off
  category: auth
  state: AUTH
  context: {code: "482913", attempts: 0}
  turns:
    - user: "111111"
      expect: {next_state: AUTH, context: {attempts: 1}, effects: []}
    - user: "222222"
      expect: {next_state: AUTH, context: {attempts: 2}}
    - user: "333333"
      expect:
        next_state: DONE
        handoff: true
        effects: [{name: open_ticket, args: {reason: wrong code}}]
