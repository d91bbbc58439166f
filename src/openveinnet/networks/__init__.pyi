from .config import NetworkConfig as NetworkConfig
from .layers.contrast import LocalContrast as LocalContrast
from .layers.graph import GraphUnit as GraphUnit
from .layers.snake import SnakeBlock as SnakeBlock
from .layers.snake import SnakeConv as SnakeConv
from .losses import CentroidAngularHybrid as CentroidAngularHybrid
from .models.openveinnet import Backbone as Backbone
from .models.openveinnet import OpenVeinNet as OpenVeinNet
