"""Django's models for workflows, their runs and what they use."""

from workflows.models import memories as memories
from workflows.models.memories import Preference as Preference
from workflows.models.resources import Collection as Collection
from workflows.models.resources import Connection as Connection
from workflows.models.resources import Document as Document
from workflows.models.resources import ModelServer as ModelServer
from workflows.models.resources import Passage as Passage
from workflows.models.resources import Row as Row
from workflows.models.resources import Table as Table
from workflows.models.resources import TableImport as TableImport
from workflows.models.resources import Upload as Upload
from workflows.models.run import ENDED as ENDED
from workflows.models.run import Entry as Entry
from workflows.models.run import Run as Run
from workflows.models.run import Status as Status
from workflows.models.run import Via as Via
from workflows.models.run import WaitsFor as WaitsFor
from workflows.models.saved_case import SavedCase as SavedCase
from workflows.models.starts import Chat as Chat
from workflows.models.starts import Receipt as Receipt
from workflows.models.starts import Schedule as Schedule
from workflows.models.starts import SharedLink as SharedLink
from workflows.models.starts import Webhook as Webhook
from workflows.models.workflow import InstalledSample as InstalledSample
from workflows.models.workflow import Version as Version
from workflows.models.workflow import Workflow as Workflow
