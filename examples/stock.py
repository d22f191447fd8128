"""When to reorder: `tabrl solve examples/stock.py:model`."""

import tabrl

CAPACITY = 12
DEMAND = {0: 0.1, 1: 0.2, 2: 0.3, 3: 0.25, 4: 0.15}  # units a day, and their probabilities
PRICE = 9
UNIT_COST = 4
HOLDING_COST = 0.5  # per unit and day


def model(delivery_fee=10.0):
    def list_orders(stock):
        return range(CAPACITY - stock + 1)

    def generate_outcomes(stock, order):
        fee = delivery_fee if order > 0 else 0
        for demand, probability in DEMAND.items():
            sales = min(demand, stock + order)
            next_stock = stock + order - sales
            profit = PRICE * sales - UNIT_COST * order - fee - HOLDING_COST * next_stock
            yield next_stock, probability, profit

    return tabrl.MDP.from_function([0], list_orders, generate_outcomes, discount=0.99)
