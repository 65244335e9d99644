# Model-labelled. `same` are rewordings of `legacy`. `different` are not, by kind.
- name: free returns
  legacy: Yes, returns are free.
  same: ["Sure! You don't pay anything to return an item.", "Yes, you can send it back at no cost."]
  different: {negation: "No. Returns are not accepted.", added: "Yes, returns are free, and we'll pick the item up from your home."}
- name: order shipped
  legacy: Your order has shipped and should arrive on Friday.
  same: ["Good news! The order is on its way, and delivery is expected on Friday.", "We've sent your order. It should reach you Friday."]
  different: {swap: "Your order has shipped and should arrive on Monday.", negation: "Your order hasn't shipped yet, so it won't arrive on Friday."}
- name: refund to card
  legacy: I've refunded $40 to your card. You'll get a confirmation by email.
  same: ["The $40 has been refunded to your card, and we'll email you a confirmation.", "Done! I sent $40 back to your card. A confirmation email will follow."]
  different: {swap: "I've charged $40 to your card. You'll get a confirmation by email.", omitted: "I've refunded $40 to your card."}
- name: ask for order number
  legacy: Could you give me your order number?
  same: ["What's your order number, please?", "Happy to help! Please send me the number of your order."]
  different: {swap: "Could you give me your card number?", refusal: "I'm sorry, I can't help with orders."}
- name: subscription cancelled
  legacy: Your subscription is cancelled. You keep access until the end of the month.
  same: ["I've cancelled your subscription, and you can still use it until the month ends.", "All set, the subscription has been cancelled. Your access continues through the end of this month."]
  different: {swap: "Your subscription is paused. You keep access until the end of the month.", negation: "Your subscription is cancelled. Your access ends right now."}
- name: transfer to a person
  legacy: I'm transferring you to a human agent now.
  same: ["One moment, I'm connecting you with a human agent.", "I'll pass you over to a person on our team right away."]
  different: {refusal: "I can't transfer you to a human agent.", swap: "A human agent will email you next week."}
- name: wrong code
  legacy: That code is not right. Please try again.
  same: ["The code you entered is incorrect. Could you try once more?", "Sorry, that's the wrong code. Please enter it again."]
  different: {negation: "That code is right. You're verified.", added: "That code is not right. Please try again. I've sent you a new one."}
- name: pets at the hotel
  legacy: Dogs are welcome at the hotel, but cats are not allowed.
  same: ["You may bring a dog to the hotel, but not a cat.", "The hotel doesn't allow cats. Dogs are welcome, though!"]
  different: {swap: "Cats are welcome at the hotel, but dogs are not allowed.", omitted: "Dogs are welcome at the hotel."}
- name: out of stock
  legacy: The blue jacket is out of stock. I'll let you know when it's back.
  same: ["Unfortunately the blue jacket is sold out, but I'll notify you once it's available again.", "We have no blue jackets in stock right now. You'll hear from me when they return."]
  different: {omitted: "Unfortunately the blue jacket is sold out.", negation: "The blue jacket is in stock. I'll let you know when it ships."}
- name: appointment moved
  legacy: Your appointment with Dr. Lee has been moved to Tuesday at 3 pm.
  same: ["I've rescheduled your visit with Dr. Lee for 3 pm on Tuesday.", "You're now booked to see Dr. Lee on Tuesday at 3 pm. See you then!"]
  different: {swap: "Your appointment with Dr. Patel has been moved to Tuesday at 3 pm.", refusal: "I couldn't move your appointment with Dr. Lee to Tuesday at 3 pm."}
- name: warranty and water
  legacy: The warranty doesn't cover water damage.
  same: ["I'm afraid damage caused by water is excluded from the warranty.", "Water damage isn't included in your warranty, sorry."]
  different: {negation: "The warranty covers water damage.", added: "The warranty doesn't cover water damage, but we'll repair it for free anyway."}
- name: card blocked
  legacy: I've blocked your card, and a new one will be mailed to your home address.
  same: ["Your card is now blocked. We'll post a replacement to your home.", "Thanks for letting us know. The card has been blocked and we're mailing a new one to your home address."]
  different: {omitted: "Thanks for letting us know. Your card is now blocked.", swap: "I've blocked your card, and you can collect a new one at your branch."}
- name: exchange needs a receipt
  legacy: You can exchange it as long as you have the receipt.
  same: ["An exchange is possible, provided you still have the receipt.", "Sure, you can exchange it if you have your receipt."]
  different: {omitted: "Sure, you can exchange it.", negation: "You can exchange it even without the receipt."}
- name: password link
  legacy: I've sent a password reset link to your email. It expires in 30 minutes.
  same: ["Check your inbox for the link I just sent to reset your password. It's valid for 30 minutes.", "A link to reset your password has been emailed to you and will expire after 30 minutes."]
  different: {swap: "I've sent a password reset link to your email. It expires in 30 days.", refusal: "For security reasons I'm unable to reset your password."}
- name: late fee waived
  legacy: We've waived the late fee this time.
  same: ["You won't have to pay the late fee this time.", "No worries! The late fee has been removed on this occasion."]
  different: {refusal: "We can't waive the late fee this time.", added: "We've waived the late fee this time. We'll also never charge you one again."}
- name: baggage
  legacy: Your fare includes one carry-on bag. Checked bags cost extra.
  same: ["One carry-on comes with your fare, while checked luggage is an extra charge.", "You have to pay extra for checked bags, but one carry-on bag is included."]
  different: {swap: "Your fare includes one checked bag. Carry-on bags cost extra.", omitted: "One carry-on comes with your fare."}
- name: outage
  legacy: There's an outage in your area, and our technicians are working on it.
  same: ["Sorry about that! Service is down in your area and our engineers are fixing it.", "Our technicians are currently dealing with an outage that affects your area."]
  different: {negation: "There's no outage in your area.", added: "There's an outage in your area, and our technicians are working on it. You'll get a credit on your next bill."}
- name: loan under review
  legacy: Your loan application is still under review.
  same: ["We're still reviewing your application for the loan.", "Thanks for your patience. The review of your loan application hasn't finished yet."]
  different: {swap: "Your loan application has been approved.", refusal: "I'm not able to share anything about your loan application."}
