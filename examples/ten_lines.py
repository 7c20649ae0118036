import sys

from tourbench import build_meeting

ana = {"name": "Ana", "role": "facilitator", "preferences": "Temples and gardens, taken slowly."}
bo = {"name": "Bo", "preferences": "Street food and arcades. Temples bore him."}
day = {"title": "A day in Kyoto", "constraints": {"budget": "$100"}}

record = build_meeting(**day, participants=[ana, bo], model=sys.argv[1]).run()
print(record.ending, record.plan and record.plan.labels)
