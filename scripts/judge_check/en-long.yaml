# Model-labelled. `same` are rewordings of `legacy`. Each of `different` replaces one part of the first rewording.
- name: damaged blender
  legacy: >-
    Hi Sarah, thank you so much for reaching out, and I'm really sorry to hear that your blender arrived damaged.
    I know how disappointing it is to open a box and find something broken. I've looked into your order and
    arranged a replacement, which will leave our warehouse tomorrow. You don't need to send the damaged blender
    back. Please recycle it at a local collection point, because the motor contains electronic parts. As soon as
    the replacement ships, you'll receive a tracking link by email. Your warranty will restart on the day the new
    blender is delivered. If there's anything else I can do for you, please don't hesitate to ask. Have a
    wonderful day!
  same:
    - >-
      Hello Sarah! Oh no, I'm so sorry that the blender turned up damaged. That's definitely not the experience we
      want for you. A replacement has been arranged and ships from our warehouse tomorrow. There's no need to
      return the broken one. Since its motor has electronic parts, please take it to a recycling point near you.
      We'll email you a tracking link once the new blender is on its way. The warranty starts over on the delivery
      date of the replacement. Thanks for your patience, and let me know if you have any other questions!
    - >-
      Sorry your blender arrived damaged, Sarah. I've arranged a replacement, which leaves our warehouse tomorrow,
      and you'll get a tracking link by email when it ships. Don't send the damaged one back: recycle it at a local
      collection point, as the motor has electronic parts. Your warranty restarts when the new one is delivered.
  different:
    negation: ["There's no need to return the broken one.", "You need to return the broken one."]
    omitted: ["The warranty starts over on the delivery date of the replacement.", ""]
- name: cancelled flight
  legacy: >-
    Good afternoon, and thank you for your patience while I checked your booking. I completely understand how
    stressful a change of travel plans can be. Your flight to Lisbon tonight was cancelled because of a storm. I
    have rebooked you on the first flight tomorrow, which departs at 7:40 am. You'll keep your window seat. Your
    checked bag will be moved to the new flight automatically, so you don't have to collect it. We'll pay for a
    hotel room near the airport tonight. You can pick up the hotel voucher at our service desk in Terminal 2. A
    free shuttle runs between the terminal and the hotel all night. Meals are not covered, unfortunately. If you
    would rather not travel at all, you can ask for a full refund before the new flight departs. Your return flight
    has not changed. Please be at the gate 40 minutes before departure, and bring your passport. Your new boarding
    pass is already in the app. The miles for this trip will be credited after you land. If you booked a rental car
    through us, the pick-up time has been updated as well. Travel insurance claims must go to your insurer
    directly, and we can give you a letter that confirms the cancellation. To get that letter, just reply to this
    message. The airport lounge is closed tonight for maintenance. Your special meal request has been carried over
    to the new flight. We expect the weather to clear overnight. If anything changes, we'll send you a text
    message straight away. I truly appreciate your understanding, and I know that this is not how you wanted your
    holiday to begin. It has been a pleasure to assist you today. Is there anything else I can help you with? I
    hope you get some good rest, and I wish you a very pleasant journey!
  same:
    - >-
      Hi there, thanks so much for waiting! I'm very sorry for all this trouble, and I can imagine how tiring it
      must be. Because of a storm, tonight's flight to Lisbon has been cancelled. You're now booked on tomorrow's
      first flight, leaving at 7:40 am. You still have your window seat. There's no need to collect your checked
      bag, as it transfers to the new flight automatically. Tonight's hotel near the airport is on us. The voucher
      for the hotel is waiting at our Terminal 2 service desk. There's a free shuttle between the hotel and the
      terminal throughout the night. I'm afraid we don't pay for meals. Should you prefer not to fly, a full refund
      is available if you ask before the new flight leaves. Nothing changes for your return flight. Bring your
      passport and get to the gate 40 minutes ahead of departure. You'll find the new boarding pass in the app. We
      credit the miles for the trip once you've landed. Any rental car booked through us has had its pick-up time
      updated too. For travel insurance, claim directly with your insurer. We can provide a letter confirming the
      cancellation, which you get by replying to this message. The lounge is shut tonight because of maintenance.
      We've moved your special meal request to the new flight. The weather should clear up during the night. We'll
      text you immediately if something changes. Thank you for being so understanding about all of this. Please
      reach out whenever you need us, we're always glad to help. Sleep well, and have a lovely trip!
    - >-
      A storm has cancelled your flight to Lisbon tonight. I've rebooked you on the first flight tomorrow, at 7:40
      am. Your window seat, checked bag and special meal request all carry over automatically, so don't collect the
      bag. The new boarding pass is in the app. Be at the gate 40 minutes before departure with your passport. We'll
      pay for a hotel near the airport tonight, but not for meals. Get the hotel voucher at our service desk in
      Terminal 2. A free shuttle links the terminal and the hotel all night. The lounge is closed tonight for
      maintenance. You can instead ask for a full refund before the new flight departs. Your return flight is
      unchanged, and miles are credited after you land. The pick-up time of a rental car booked through us has been
      updated. Insurance claims go directly to your insurer. Reply to this message for a letter confirming the
      cancellation. The weather is expected to clear overnight, and we'll text you at once if anything changes.
  different:
    negation: ["I'm afraid we don't pay for meals.", "We also pay for your meals."]
    omitted: ["We'll text you immediately if something changes.", ""]
- name: plan upgrade
  legacy: >-
    Great question, and thanks for being a loyal customer! I'd be delighted to walk you through it. The Pro plan
    costs $29 a month and includes unlimited projects. It also gives you priority support by chat. Phone support is
    only available on the Enterprise plan. If you upgrade today, we only charge for the days left in your current
    billing period. All of your existing files stay exactly where they are. You can go back to the Basic plan at any
    time, with no penalty. I hope that makes things clearer! Would you like me to upgrade your account now?
  same:
    - >-
      Thanks for asking, I'm glad to explain! For $29 per month, Pro gives you as many projects as you like. You
      also get priority chat support. Support by phone is reserved for Enterprise customers. Upgrading today means
      you pay just for the remaining days of this billing period. None of your files will be moved. And you're free
      to switch back to Basic whenever you want, without a penalty. Hope this helps! Shall I go ahead and upgrade
      your account now?
    - >-
      Pro is $29 a month, with unlimited projects and priority support by chat. Only Enterprise has phone support.
      If you upgrade today, you're charged only for the rest of the billing period, and your files stay where they
      are. You can return to Basic at any time without penalty. Do you want me to upgrade your account now?
  different:
    swap: ["Shall I go ahead and upgrade your account now?", "I've gone ahead and upgraded your account."]
    added: ["Hope this helps!", "Your first month is on us. Hope this helps!"]
- name: disputed charge
  legacy: >-
    Thank you for contacting us about this, Mr. Okafor. I understand how worrying it is to see a charge that you
    don't recognise, and you did the right thing by getting in touch. I have opened a dispute for the $84.20 charge.
    While we investigate, the amount will be credited to your account temporarily. The investigation usually takes
    10 business days. If the merchant proves that the charge is valid, we will take the credit back. To be safe, I
    have frozen your card. Your direct debits will continue as normal. We will never ask for your PIN. Please rest
    assured that we're here for you. Take care!
  same:
    - >-
      Hello Mr. Okafor, and thanks for flagging this so quickly. An unfamiliar charge is unsettling, I know. A
      dispute is now open for the charge of $84.20. You'll get a temporary credit for that amount during our
      investigation. It normally takes 10 business days to investigate. The credit will be reversed if the merchant
      shows that the charge was valid. Your card has been frozen as a precaution. Direct debits will keep working as
      usual. Remember that we never ask for your PIN. If you need anything else, just say the word. All the best!
    - >-
      I've opened a dispute for the $84.20 charge and frozen your card to be safe. Your direct debits continue
      normally. The amount will be credited temporarily while we investigate, which usually takes 10 business days.
      We'll take the credit back if the merchant proves the charge valid. We will never ask for your PIN.
  different:
    omitted: ["The credit will be reversed if the merchant shows that the charge was valid.", ""]
    refusal: ["A dispute is now open for the charge of $84.20.", "We are unable to open a dispute for the charge of $84.20."]
- name: router steps
  legacy: |-
    Hey! Sorry to hear your internet is acting up. That's super annoying, especially when you work from home. Let's get it sorted together!

    1. Unplug the router from the wall.
    2. Wait 30 seconds, then plug it back in.
    3. Wait until the light turns green.

    Please **don't** press the reset button, because it erases your settings. If the light stays red, reply here and I'll book a technician. The visit is free of charge. Fingers crossed, and thanks for bearing with me!
  same:
    - |-
      Hi! I'm sorry you're having internet trouble, I know how frustrating that gets. Here's what to do:

      - Pull the router's plug out of the wall socket.
      - After 30 seconds, plug it in again.
      - Wait for the light to go green.

      Avoid the reset button, as pressing it wipes your settings. If the light remains red, message me here and I'll schedule a technician. You won't be charged for the visit. Good luck, I'm here if you need me!
    - >-
      Sorry about your internet trouble. Unplug the router from the wall, wait 30 seconds, plug it back in and wait
      for a green light. Don't press reset, since that erases your settings. If the light stays red, reply here and
      I'll book a technician's visit, which is free.
  different:
    negation: ["Avoid the reset button, as pressing it wipes your settings.", "Then press the reset button, which wipes your settings."]
    swap: ["You won't be charged for the visit.", "The visit will be added to your next bill."]
- name: car insurance claim
  legacy: >-
    Dear Ms. Novak, first of all, I'm so relieved to hear that nobody was hurt. Accidents are frightening, and I
    want to make this as easy as possible for you. Your claim has been accepted. Your policy covers the repair of
    the bumper and the headlight. It does not cover the scratches that were on the door before the accident. You
    will have to pay an excess of $300 to the garage. You can choose any garage from our approved list. Repairs at
    other garages need our written approval first. We'll provide a courtesy car for as long as the repair takes. The
    courtesy car must be returned with a full tank. Only drivers named on your policy may use it. Please upload
    photos of the damage by Friday. We also need a copy of the police report. An assessor will call you on Monday to
    confirm the details. You don't need to contact the other driver, since we'll deal with their insurer. If they
    write to you, forward the letter to us without answering it. Your no-claims bonus is not affected, because the
    accident wasn't your fault. Your premium stays the same until renewal. All repairs are guaranteed for three
    years. The child seat that was in the car should be replaced, and we will reimburse it when you send the
    receipt. Towing has already been paid for. You can follow the progress of the claim in your online account. I
    realise that this is a lot of information to take in at once, so please take your time. Thank you for trusting
    us all these years. Should you have any questions at all, I would be more than happy to help. Warm regards, and
    drive safely!
  same:
    - >-
      Hello Ms. Novak, what a relief that no one was injured! I can only imagine how shaken you must feel. We have
      accepted your claim. Repairs to the headlight and the bumper are covered by your policy. The scratches on the
      door from before the accident are excluded. There's a $300 excess, which you pay to the garage. Feel free to
      pick any garage on our approved list. To use a different garage, you first need our approval in writing. You'll
      have a courtesy car from us for the whole repair. Please bring the courtesy car back with its tank full. It may
      be driven only by the drivers named on the policy. We need you to upload pictures of the damage by Friday. A
      copy of the police report is required too. On Monday an assessor will phone you to confirm the details. We'll
      handle the other driver's insurer, so there's no need for you to contact that driver. If you get a letter from
      them, don't reply, just send it on to us. As you weren't at fault, you keep your no-claims bonus. There's no
      change to your premium before renewal. Every repair comes with a three-year guarantee. You should replace the
      child seat that was in the car, and we'll pay you back once you send the receipt. The towing is already paid.
      Your online account shows how the claim is progressing. That was a lot, I know! We really value having you as a
      customer. I'm always here if anything is unclear. Kind regards!
    - >-
      I'm glad nobody was hurt. Your claim is accepted. The policy covers repairing the bumper and headlight, but not
      the scratches that were already on the door. You pay the garage a $300 excess. Choose any garage on our approved
      list, or get our written approval first for another. Repairs are guaranteed for three years. We provide a
      courtesy car during the repair. Only drivers named on your policy may use it, and it must come back with a full
      tank. Upload photos of the damage by Friday, and send a copy of the police report. An assessor will call on
      Monday to confirm the details. We'll deal with the other driver's insurer, so you needn't contact the driver.
      Forward any letter from them to us unanswered. The accident wasn't your fault, so your no-claims bonus is
      unaffected. Your premium is unchanged until renewal. Replace the child seat that was in the car and send the
      receipt, and we'll reimburse it. Towing is already paid for. Follow the claim in your online account.
  different:
    swap: ["Your online account shows how the claim is progressing.", "Only our phone line can tell you how the claim is progressing."]
    added: ["The towing is already paid.", "The towing is already paid. We'll cover your taxi fares as well."]
- name: gym freeze
  legacy: >-
    Hi Tom! Congratulations on the new baby, what wonderful news! Of course we understand that the gym isn't top of
    your list right now. I've frozen your membership for three months, starting next Monday. You won't be billed
    during the freeze. Your current rate is locked in for when you come back. The membership restarts automatically,
    and we'll email you a week before. Your locker has to be emptied by Sunday. Enjoy every moment with the little
    one, and we can't wait to see you again!
  same:
    - >-
      Hey Tom, huge congratulations on your baby! Family comes first, naturally. Your membership is on hold for three
      months from next Monday. There are no payments while it's frozen. When you return, you'll pay the same rate as
      now. It will resume automatically, and you'll get an email from us one week earlier. Please clear out your locker
      by Sunday. Wishing you all lots of joy and a bit of sleep. See you soon!
    - >-
      Congratulations on the baby, Tom! Your membership is frozen for three months from next Monday, with no billing
      during that time. It restarts automatically at your current rate, and we'll email you a week before. Empty your
      locker by Sunday, please.
  different:
    refusal: ["Your membership is on hold for three months from next Monday.", "Unfortunately I can't put your membership on hold."]
    swap: ["It will resume automatically, and", "It will only resume if you call us, and"]
- name: course enrolment
  legacy: >-
    Welcome aboard, Priya! We're absolutely thrilled to have you with us. Your place on the evening Spanish course is
    confirmed. Classes are held online every Wednesday. Each class is recorded, so you can catch up if you miss one.
    The textbook is not included in the fee. You'll receive a certificate if you attend at least 80% of the classes.
    Your teacher will send you a short placement test this week. Learning a language is such a rewarding adventure,
    and I'm sure you'll love it. Feel free to drop me a line any time!
  same:
    - >-
      Hi Priya, it's so lovely to have you join us! I can confirm your spot in the evening Spanish course. Lessons take
      place online on Wednesdays. We record all the lessons, so you can watch any that you miss. The fee doesn't cover
      the textbook. Attend 80% or more of the classes and you'll get a certificate. This week you'll get a brief
      placement test from your teacher. You're going to have a great time. Any questions, just ask!
    - >-
      Your place on the evening Spanish course is confirmed, Priya. Classes are online every Wednesday, and are recorded
      so that you can catch up. The fee excludes the textbook. You get a certificate with at least 80% attendance. Your
      teacher sends a short placement test this week.
  different:
    added: ["You're going to have a great time.", "You'll also get a free private lesson each month."]
    omitted: ["The fee doesn't cover the textbook.", ""]
